package checks

import (
	"slices"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

var sessionChecks = slices.Concat(issuedIDChecks, wrongIDChecks, []*Check{
	{
		ID: "session.failed-init-no-session", Level: Practice, Revisions: Handshake, Needs: NeedsSession, Sessions: 2,
		Title:  "A failed initialize leaves no session",
		Method: "Sends initialize with params of the wrong types. It should end in an error, and any session ID in the reply should be dead.",
		Why:    "No client deletes a session that it never got, so each such request leaks one.",
		Legal:  "A 4xx and a JSON-RPC error under 200 both pass. A server that accepts the params is skipped.",
		Fix:    "Validate the params before you create the session, or remove it again when initialize fails.",
		Run: func(t *T) {
			s := t.Client()
			x := s.Request("initialize", Object{"protocolVersion": 1, "capabilities": "none", "clientInfo": true})
			if x.Served() {
				t.Skipf("the server accepts initialize with params of the wrong types")
			}
			t.Expect(x).To(beTurnedDown, "initialize with params of the wrong types")
			if x.IssuedID() == "" {
				return
			}
			ping := t.Retry(func() *wire.Exchange { return s.Ping(WithSessionID(x.IssuedID())) }, BeRefused)
			if !BeRefused.Holds(ping) {
				refusedID(t, t.Open()) // or else any ID would have done as well
			}
			t.Expect(ping).To(BeRefused, "a request with the session ID from a failed initialize")
		},
	},
	{
		ID: "session.reinitialize-harmless", Level: Practice, Revisions: Handshake, Needs: NeedsSession, Sessions: 2,
		Title:  "A second initialize in a session does no harm",
		Method: "Sends initialize with a live session's ID. It should be answered, and the session should then either work or get 404.",
		Why:    "Clients that reconnect do send this, and cannot recover from a session that is neither alive nor gone.",
		Legal:  "An error, the same result again and a new session all pass.",
		Fix:    "Refuse the second initialize with 400 and leave the session as it is.",
		Run: func(t *T) {
			s := t.Client().Open()
			requireServed(t, s.Ping())
			again := s.Initialize(WithSessionID(s.ID()))
			t.Expect(again).To(BeHandled, "initialize with a live session's ID")
			if again.Served() {
				s.Initialized() // the handshake may have begun anew
			}
			t.Expect(s.Ping()).To(BeServed.Or(HaveStatus(404)), "after a second initialize, a request in the session")
		},
	},
	{
		ID: "session.survives-errors", Level: Practice, Revisions: Handshake, Needs: NeedsSession, Lengthy: true,
		Title:  "A session outlives a bad request",
		Method: "Sends an unknown method, broken JSON and a bad version header in one session. A valid request should be served after each.",
		Why:    "One slip by a client would otherwise cost it its subscriptions and running calls.",
		Legal:  "The bad requests may get any reply: other checks judge those.",
		Fix:    "Answer a bad request with an error and go on. Closing the transport in its error handler is the usual cause.",
		Run: func(t *T) {
			s := t.Client().Open()
			requireServed(t, s.Ping())
			survive := func(what string, bad *wire.Exchange) {
				bad.AwaitResponse(t.Patience())
				if ping := s.Ping(); !ping.Served() {
					t.Cite(ping).Suspectf("after %s, a valid request got %v, want a result", what, ping)
				}
			}
			survive("an unknown method", s.Start(noSuchMethod, nil))
			survive("broken JSON", s.Start(t.Marker, nil, cutShort))
			if t.Revision != March2025 {
				survive("a bad version header", s.Start(t.Marker, nil, WithVersion(versionThatNeverWas)))
			}
		},
	},
	{
		ID: "session.many-clients", Level: Should, Revisions: Handshake, Sessions: 3,
		Title:  "Several clients are served side by side",
		Spec:   "basic/transports#streamable-http",
		Method: "Initializes three clients, one after another, and then sends a request from each.",
		Why:    "A server with room for one client locks out the next, or a client that has restarted, or drops the first for it.",
		Legal:  legalInferred + "429 and 503 are inconclusive. A server may end a session at will, so a loss has to show twice. For one that allows each user a single session, give --session-budget 1.",
		Fix:    "Create a transport for each initialize and keep them in a map by session ID. One transport for the whole process is the usual cause.",
		Run: func(t *T) {
			clients := []*Session{t.Client(), t.Client(), t.Client()}
			for _, s := range clients {
				// Even the first is not alone, since other checks hold sessions meanwhile.
				if x := s.Initialize(); !x.Served() {
					t.Cite(x).Suspectf("initialize from a further client got %v, want a result", x)
				}
				s.Initialized()
			}
			for i, s := range clients {
				if ping := s.Ping(); !ping.Served() {
					t.Cite(ping).Suspectf("a request from client %d of %d got %v, want a result", i+1, len(clients), ping)
				}
			}
		},
	},
	{
		ID: "session.post-only-survives", Level: Practice, Revisions: Handshake, Needs: NeedsSession | NeedsSlowTool | NeedsLong,
		Title:  "A session lives without a GET stream",
		Method: "Calls the slow tool in a session that opens no GET stream, waits 15 seconds, and wants the next request served.",
		Why:    "The GET stream is optional. A server that pings over it and drops whoever does not answer cuts off every client that only POSTs.",
		Legal:  "The check is skipped when the stated TTL is too short for the wait.",
		Fix:    "Ping only over a stream that is open, and do not count a ping that could not be sent as unanswered. If the TTL is this short on purpose, state it with --ttl.",
		Run: func(t *T) {
			const wait = 15 * time.Second
			if ttl := t.Settings.TTL; ttl > 0 && ttl < wait+t.Slow.Took+t.Patience() {
				t.Skipf("the stated TTL of %v is too short for a wait of %v", ttl, wait)
			}
			needSlowResult(t)
			s := t.Client().Open()
			requireServed(t, t.Finish(callSlowTool(t, s)))
			t.WaitOut("a quiet spell", time.Now().Add(wait))
			if ping := s.Ping(); !ping.Served() {
				t.Cite(ping).Suspectf("after %v with no GET stream, a request got %v, want a result", wait, ping)
			}
		},
	},
})
