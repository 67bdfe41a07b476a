package reference_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
)

const (
	subscriptionID = `_meta.io\.modelcontextprotocol/subscriptionId`
	acknowledged   = "notifications/subscriptions/acknowledged"
)

func inBase64(value string) string {
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
}

func TestModern(t *testing.T) {
	bubble(t, "results say what they are, who made them and how long they keep", func(t *testing.T) {
		c := start(t, reference.Options{Name: "notes", CacheTTL: time.Minute}).connect(modern, "{}", "Mcp-Session-Id", "stale")
		for method, scope := range map[string]string{
			"server/discover": "public", "tools/list": "public", "prompts/list": "public", "resources/list": "public",
			"resources/templates/list": "public", "resources/read": "private",
		} {
			r := c.request(method, `{"uri":"demo://about"}`).want("result.resultType", "complete").
				want(`result._meta.io\.modelcontextprotocol/serverInfo.name`, "notes").want("result.ttlMs", "60000").want("result.cacheScope", scope)
			equal(t, r.Header.Get("Mcp-Session-Id"), "")
		}
		c.call("echo", `{"text":""}`).want("result.resultType", "complete").want("result.ttlMs", "")
	})
	bubble(t, "each request is checked by itself", func(t *testing.T) {
		h := start(t, reference.Options{Reply: reference.ReplySSE})
		c := h.connect(modern, "{}")
		discover := func(header, meta string) *response {
			meta = strings.ReplaceAll(meta, `"~`, `"io.modelcontextprotocol/`)
			return c.with("MCP-Protocol-Version", header, "Mcp-Method", "server/discover").
				post(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{` + meta + `}}}`)
		}
		const good = `"~protocolVersion":"2026-07-28","~clientCapabilities":{}`
		future := strings.Replace(good, modern, "2099-01-01", 1)
		discover(modern, good).wantStatus(200)
		discover(modern, `"~protocolVersion":"2026-07-28"`).wantStatus(400).want("error.code", "-32602")
		discover(modern, `"~clientCapabilities":{}`).wantStatus(400).want("error.code", "-32602")
		discover(modern, good+`,"~logLevel":"loud"`).wantStatus(400).want("error.code", "-32602")
		discover("", good).wantStatus(400).want("error.code", "-32020")
		discover(modern, future).wantStatus(400).want("error.code", "-32020")
		discover("2099-01-01", future).wantStatus(400).want("error.code", "-32022").want("id", "1").
			want("error.data.requested", "2099-01-01").want("error.data.supported.0", modern)
		for _, method := range []string{"made/up", "ping", "initialize", "logging/setLevel"} {
			c.request(method, "{}").wantStatus(404).want("error.code", "-32601")
		}
		c.post(`{"jsonrpc":"2.0","method":"made/up"}`).wantStatus(202)
		c.post(`{"jsonrpc":"2.0","id":1,"result":{}}`).wantStatus(400)
	})
	bubble(t, "headers must mirror the body", func(t *testing.T) {
		c := start(t, reference.Options{}).connect(modern, "{}")
		for header, values := range map[string]struct{ good, bad []string }{
			"Mcp-Method":   {[]string{"tools/call"}, []string{"", "TOOLS/CALL", "tools/list", inBase64("tools/call")}},
			"Mcp-Name":     {[]string{"slow", inBase64("slow")}, []string{"", "echo", inBase64("echo"), "=?base64?c2xvdw?=", "slów"}},
			"Mcp-Param-Ms": {[]string{"16", "16.0", inBase64("16")}, []string{"", "17", "0x1p4", "sixteen"}},
		} {
			for _, value := range values.good {
				c.with(header, value).slow(16).want(text, "waited 16 ms")
			}
			for _, value := range values.bad {
				c.with(header, value).slow(16).wantStatus(400).want("error.code", "-32020").wantIn("error.message", header)
			}
		}
		c.with("Mcp-Param-Ms", "16").call("slow", "{}").wantStatus(400)
		c.with("Mcp-Name", "demo://other").request("resources/read", `{"uri":"demo://about"}`).wantStatus(400)
	})
	bubble(t, "a closed stream cancels the call", func(t *testing.T) {
		h := start(t, reference.Options{})
		cancelled := addStuck(h)
		call := h.connect(modern, "{}").call("stuck", "{}")
		equal(t, call.Header.Get("X-Accel-Buffering"), "no")
		equal(t, isClosed(cancelled), false)
		call.drop()
		equal(t, isClosed(cancelled), true)
	})
	bubble(t, "a listen stream gets what it asked for, under its own id", func(t *testing.T) {
		h := start(t, reference.Options{Reply: reference.ReplyJSON})
		c := h.connect(modern, "{}")
		tools := c.request("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"madeUp":true}}`)
		rest := c.request("subscriptions/listen", `{"notifications":{"promptsListChanged":true,"resourceSubscriptions":["a:1"]}}`)
		equal(t, tools.next().Get("params.notifications").Raw, `{"toolsListChanged":true}`)
		c.call("push", "{}")
		h.RemovePrompt("greet")
		h.RemoveResource("demo://about")
		for i := range 3 {
			equal(t, h.Broadcast(t.Context(), reference.ResourceUpdated(fmt.Sprint("a:", i))), nil)
		}
		tools.wantArrived("params."+subscriptionID, "1")
		rest.wantArrived("method", acknowledged, "notifications/prompts/list_changed", "notifications/resources/updated")
		c.request("subscriptions/listen", "{}").want("error.code", "-32602")
	})
}

func TestEras(t *testing.T) {
	bubble(t, "a server of the handshake era makes a modern client fall back", func(t *testing.T) {
		h := start(t, reference.Options{Eras: reference.HandshakeOnly})
		h.connect(modern, "{}").request("server/discover", "{}").wantStatus(400).want("error.code", "-32600")
		h.open().request("server/discover", "{}").want("error.code", "-32601")
	})
	bubble(t, "a server of the modern era tells an old client what it speaks", func(t *testing.T) {
		h := start(t, reference.Options{Eras: reference.ModernOnly})
		h.stranger().initialize().wantStatus(400).wantIn("error.message", modern)
		c := h.connect(modern, "{}", "Mcp-Session-Id", "stale", "Last-Event-ID", "g.1")
		c.request("server/discover", "{}").want("result.supportedVersions", `["2026-07-28"]`)
		c.get().wantStatus(405)
		c.delete().wantStatus(405)
	})
}
