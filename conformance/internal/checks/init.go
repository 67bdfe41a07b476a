package checks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const specInitialization = "basic/lifecycle#initialization"

var initChecks = slices.Concat([]*Check{
	{
		ID: "init.result-shape", Level: Must, Revisions: Handshake,
		Title:  "The initialize result has a version, capabilities and serverInfo",
		Spec:   specInitialization,
		Method: "Reads the result of a valid initialize. It must hold protocolVersion, a capabilities object, and serverInfo with a name and a version.",
		Why:    "Clients that validate the result give up on the connection when a member is missing.",
		Legal:  "The reply may be JSON or a stream. Empty capabilities and extra members pass.",
		Fix:    "Return protocolVersion, serverInfo.name and serverInfo.version as strings, and capabilities as an object. An empty map that is encoded as null or [] is a usual cause.",
		Run: func(t *T) {
			result := t.Greeting.Response().Get("result")
			var wrong []string
			for _, path := range []string{"protocolVersion", "serverInfo.name", "serverInfo.version"} {
				if result.Get(path).Type != gjson.String {
					wrong = append(wrong, "no string "+path)
				}
			}
			if !result.Get("capabilities").IsObject() {
				wrong = append(wrong, "no capabilities object")
			}
			if len(wrong) > 0 {
				t.Cite(t.Greeting).Flagf("the initialize result has %s", strings.Join(wrong, " and "))
			}
		},
	},
}, negotiationChecks, []*Check{
	{
		ID: "init.ping-before-initialized", Level: Should, Revisions: Handshake,
		Title:  "A ping is answered before notifications/initialized",
		Spec:   specInitialization,
		Method: "Sends ping between the initialize result and notifications/initialized, and wants a result.",
		Why:    "Ping is the one request that a client is free to send early, and a failed one makes it give the server up for dead.",
		Legal:  legalInferred + "Other requests may be refused at this stage, and are not sent.",
		Fix:    "Exempt ping from the test for a finished handshake.",
		Run: func(t *T) {
			if t.Marker != "ping" {
				t.Blockedf("jsonrpc.ping", "ping is not served after the handshake either")
			}
			s := t.Client()
			requireServed(t, s.Initialize())
			t.Expect(s.Ping()).To(BeServed, "ping before notifications/initialized")
		},
	},
	{
		ID: "init.no-early-requests", Level: Should, Revisions: Handshake, Needs: NeedsSession,
		Title:  "The server asks nothing before notifications/initialized",
		Spec:   specInitialization,
		Method: "Declares roots, sampling and elicitation, holds notifications/initialized back, and watches the initialize reply and a GET stream for requests.",
		Why:    "A client that is still setting up has no handler in place, so the request is lost or fails.",
		Legal:  "Pings and notifications pass, and so does refusing the GET at this stage.",
		Fix:    "Ask for roots and the like when notifications/initialized arrives, not when the session is created.",
		Run: func(t *T) {
			s := t.Client(canBeAsked)
			requireServed(t, s.Initialize())
			var stream *wire.Exchange
			if t.GetStream {
				stream = s.StartGet()
			}
			if early := wire.AwaitAny(t.Settle(), isQuestion, s.Greeting(), stream); early.Exists() {
				t.CiteMessage(early).Flagf("the server sent the request %s before notifications/initialized, want none but ping", wire.Quote(early.Method()))
			}
		},
	},
	{
		ID: "init.capabilities-respected", Level: Must, Revisions: Handshake, Needs: NeedsAskTool,
		Title:  "A client is asked only what it declared that it can answer",
		Spec:   "basic/lifecycle#operation",
		Method: "Sees the asking tool ask a client that declared every capability, then calls it from one that declared none. No sampling, elicitation or roots request may come.",
		Why:    "Such a client has no handler for the request, so the call hangs or fails with a puzzling error.",
		Legal:  "A ping needs no capability. The call may end with any result or error. At " + March2025 + " the rule is a SHOULD, and a breach a warning.",
		Fix:    "Keep the capabilities from initialize with the session, and test them before each request to the client.",
		Run: func(t *T) {
			able := openAskedClient(t)
			call, question := able.ask()
			able.Answer(question, answerTo(question.Result, "able"))
			t.Finish(call)
			leave(t, able.Session)

			s := t.Open()
			stream := listenIfOffered(t, s)
			call = s.StartCall(t.Settings.AskTool)
			switch m := wire.AwaitAny(t.Settings.Timeout, func(m wire.Message) bool { return needsCapability(m) || m.IsResponse() }, call, stream); {
			case needsCapability(m):
				record := t.Flagf
				if t.Revision == March2025 {
					record = t.Warnf
				}
				t.CiteMessage(m)
				record("a client that declared no capabilities was sent the request %s", wire.Quote(m.Method()))
			case !m.Exists() || m.From.Status() == 404:
				t.Cite(call).Inconclusivef("the call of the asking tool got %v", call)
			}
		},
	},
	{
		ID: "init.modern-probe-falls-back", Level: Practice, Revisions: Handshake, Once: true,
		Title:  "A client that tries " + July2026 + " first can fall back on initialize",
		Method: "Sends server/discover to a server that has only the handshake. It should be turned down within the run's timeout, and initialize should then work on the same connection.",
		Why:    "Newer clients open with this request. A 5xx or a hang looks like an outage, not like an older server.",
		Legal:  "Any 4xx, a JSON-RPC error, and a result that lists only older versions all pass.",
		Fix:    "Answer 400 to a request that has no session ID or an unknown protocol version, and change no state for it.",
		Run: func(t *T) {
			if t.Server.Modern != nil {
				t.Skipf("the server speaks %s itself", July2026)
			}
			socket := Over(t.NewConnection())
			probe := t.ClientAt(&Facts{Revision: July2026, Version: July2026}, socket).Request("server/discover", nil)
			if answered := BeHandled.Holds(probe) && probe.Response().Exists(); !answered && !BeRefused.Holds(probe) || probe.Throttled() {
				t.Cite(probe).Flagf("server/discover got %v, want a 4xx or a JSON-RPC response", probe)
			}
			t.Expect(t.Client(socket).Initialize()).To(BeServed, "initialize after server/discover on the same connection")
		},
	},
})

func needsCapability(m wire.Message) bool {
	family, _, _ := strings.Cut(m.Method(), "/")
	return m.IsRequest() && slices.Contains([]string{"sampling", "elicitation", "roots"}, family)
}
