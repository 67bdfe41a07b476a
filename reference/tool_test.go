package reference_test

import (
	"testing"

	"github.com/mcp-conform/mcp-conform/reference"
)

func TestEveryRevisionAndReplyMode(t *testing.T) {
	modes := map[string]reference.ReplyMode{"auto": reference.ReplyAuto, "json": reference.ReplyJSON, "sse": reference.ReplySSE}
	for _, revision := range allRevisions {
		for name, mode := range modes {
			bubble(t, revision+"/"+name, func(t *testing.T) {
				c := start(t, reference.Options{Reply: mode}).connect(revision, "{}")
				quick := c.call("echo", `{"text":"héllo\n"}`).wantStatus(200).want(text, "héllo\n")
				equal(t, quick.isStream(), mode == reference.ReplySSE)

				slow, progress := c.slow(300), 10
				if mode == reference.ReplyJSON {
					progress = 0
				}
				equal(t, len(pluck(slow.rest(), "params.progress")), progress)
				slow.want(text, "waited 300 ms")

				long := c.call("slow", `{"ms":1500}`).want(text, "waited 1500 ms")
				equal(t, long.isStream(), mode != reference.ReplyJSON)

				c.request("tools/list", "{}").want("result.tools.#.name", `["ask","echo","push","slow"]`)
				c.request("resources/read", `{"uri":"demo://greetings/A%20B"}`).want("result.contents.0.text", "Hello, A B.")
				c.request("prompts/get", `{"name":"greet"}`).wantIn("result.messages.0.content.text", "the world")
			})
		}
	}
}
