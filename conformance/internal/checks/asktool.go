package checks

import (
	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// canBeAsked declares whatever the asking tool may need.
var canBeAsked = WithCapabilities(Object{"roots": Object{}, "sampling": Object{}, "elicitation": Object{}})

// isQuestion matches a server request that needs a client capability.
func isQuestion(m wire.Message) bool { return m.IsRequest() && m.Method() != "ping" }

// askedClient is a handshake-era session in which the asking tool can be called.
type askedClient struct {
	*Session
	t *T
	// stream is the GET stream, where a question may come too. It is nil if there is none.
	stream *wire.Exchange
}

func openAskedClient(t *T) *askedClient {
	c := &askedClient{Session: t.Open(canBeAsked), t: t}
	if t.GetStream {
		c.stream = c.Listen()
		// Some servers ask for roots as soon as they can, and that is not the tool's question.
		if early := c.stream.AwaitMessage(t.Settle(), isQuestion); early.Exists() {
			c.Answer(early, answerTo(early.Result, "early"))
		}
	}
	return c
}

// ask calls the asking tool, and returns the call and its first question. It ends the check if there is none.
func (c *askedClient) ask() (call *wire.Exchange, question wire.Message) {
	seen := 0
	if c.stream != nil {
		seen = len(c.stream.Events())
	}
	call = c.StartCall(c.t.Settings.AskTool)
	question = wire.AwaitAny(c.t.Settings.Timeout, func(m wire.Message) bool {
		if m.From == c.stream {
			return m.Event >= seen && isQuestion(m)
		}
		return isQuestion(m) || m.IsResponse()
	}, call, c.stream)
	if isQuestion(question) {
		return call, question
	}
	if !c.t.Sessions {
		c.t.Skipf("the asking tool asked nothing, as is usual on a server with no sessions")
	}
	c.t.Cite(call).Inconclusivef("the asking tool asked nothing: its call got %v", call)
	return nil, wire.Message{}
}

// answerTo is a harmless result for a request or an entry of inputRequests. It
// holds the mark where it can, so that the tool's result may show which answer it used.
func answerTo(question gjson.Result, mark string) string {
	switch question.Get("method").Str {
	case "roots/list":
		return JSON(Object{"roots": []Object{{"uri": "file:///nonexistent/" + mark, "name": mark}}})
	case "sampling/createMessage":
		return JSON(Object{"role": "assistant", "model": "none", "stopReason": "endTurn", "content": Object{"type": "text", "text": mark}})
	case "elicitation/create":
		// Accepting could confirm something on the user's behalf.
		return JSON(Object{"action": "decline"})
	default:
		return "{}"
	}
}
