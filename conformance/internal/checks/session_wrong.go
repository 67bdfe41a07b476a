package checks

import (
	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

const (
	fixMissingID  = "Answer 400 to every request but initialize that has no Mcp-Session-Id, whatever its method, before you look up or create a session."
	legalSignedID = "400, 401 and 403 may be for a bad signature: they are inconclusive where IDs look signed, and otherwise advice unless an ended ID misses its 404 too."
	// causeMissingID joins the findings of a server that mishandles every request with no ID.
	causeMissingID = "missing-id"
	// inheritedKey is never __proto__ or constructor. A server that takes those for sessions
	// writes to the prototype of all its objects, and is then broken until it is restarted.
	inheritedKey = "isPrototypeOf"
)

var wrongIDChecks = []*Check{
	{
		ID: "session.missing-id-400", Level: Should, Revisions: Handshake, Needs: NeedsSession,
		Title: "A POST with no session ID gets 400",
		Spec:  specSessions, Cause: causeMissingID,
		Method: "Sees a list request served in a session, then sends it without the session ID. It should get 400.",
		Why:    "400 tells a client's author that the header was lost, as to a proxy or a CORS rule. Any other reply sends them looking elsewhere.",
		Legal:  "The 400 may have any body. A server that serves the request does not require the ID, which draws only advice.",
		Fix:    fixMissingID,
		Run: func(t *T) {
			s := t.Open()
			method := servedList(t, s)
			x := s.Request(method, nil, WithoutSessionID)
			if x.Served() {
				t.Cite(x).Advisef("%s with no session ID was served, so a client that loses its ID goes on without its state and is never told", method)
				return
			}
			t.Expect(x).To(HaveStatus(400), "%s with no session ID", method)
		},
	},
	{
		ID: "session.missing-id-get-delete-400", Level: Should, Revisions: Handshake, Needs: NeedsSession, After: []string{"session.missing-id-400"},
		Title: "A GET or DELETE with no session ID gets 400",
		Spec:  specSessions, Cause: causeMissingID,
		Method: "Sends GET, a resuming GET and DELETE with no session ID while a session is open. Each should get 400, and the session should live on.",
		Why:    "A client that has lost the header would listen to a stream that belongs to no session, or believe that it has ended one.",
		Legal:  "405 passes, and a method that the server does not offer is left out. A server that does not require the ID is skipped.",
		Fix:    fixMissingID,
		Run: func(t *T) {
			if t.ResultOf("session.missing-id-400") == reports.Advice {
				t.Skipf("the server does not require the session ID")
			}
			verbs := offeredGetAndDelete(t)
			s := t.Client().Open()
			want := Outcome{Want: "400", Holds: HaveStatus(400, 405).Holds}
			guard{flaw: "no session ID", option: WithoutSessionID, want: want}.expectOn(t, s, verbs)
			if ping := s.Ping(); !ping.Served() {
				t.Cite(ping).Suspectf("after a GET and a DELETE with no session ID, a request in the open session got %v, want a result", ping)
			}
		},
	},
	{
		ID: "session.unknown-id-404", Level: Should, Revisions: Handshake, Needs: NeedsSession,
		Title: "A POST with an unknown session ID gets 404",
		Spec:  specSessions, Cause: causeDeadID,
		Method: "Sends a request, a notification, an answer and, at " + March2025 + ", a batch with an ID that looks like the server's own and was never issued. Each should get 404.",
		Why:    "After a restart every client's ID is unknown, and only 404 makes a client open a new session.",
		Legal:  legalInferred + "The 404 may have any body. " + legalSignedID + " Where IDs are short, none is made up. A 202 to the notification or the answer alone draws only advice.",
		Fix:    fixDeadID,
		Run: func(t *T) {
			s := t.Open()
			requireServed(t, s.Ping())
			expectUnknownID(t, s, posts(t, t.Marker), HaveStatus(404), lesserIfMute(t, t.Advisef, unissuedID, "404"))
		},
	},
	{
		ID: "session.unknown-id-get-delete-404", Level: Should, Revisions: Handshake, Needs: NeedsSession,
		Title: "A GET or DELETE with an unknown session ID gets 404",
		Spec:  specSessions, Cause: causeDeadID,
		Method: "Sends GET, a resuming GET and DELETE with an ID that looks like the server's own and was never issued. Each should get 404.",
		Why:    "A client that reconnects its stream after a restart would otherwise listen to nothing, or retry for ever.",
		Legal:  legalInferred + "405 passes, and so does a 2xx to the DELETE. " + legalSignedID,
		Fix:    fixDeadID,
		Run: func(t *T) {
			verbs := offeredGetAndDelete(t)
			expectUnknownID(t, t.Open(), verbs, HaveStatus(404, 405), func(v verb, x *wire.Exchange) bool {
				if v.ends {
					t.Notef("DELETE with %s gets %d", unissuedID, x.Status())
				}
				return v.ends
			})
		},
	},
	{
		ID: "session.client-id-not-adopted", Level: Practice, Revisions: Handshake, Needs: NeedsSession,
		Title:  "A client cannot choose its own session ID",
		Method: "Sends initialize with a made-up session ID, and then a request with that ID. The request should not be served.",
		Why:    "Whoever can plant an ID in another's client then shares that session. It also brings ended sessions back to life.",
		Legal:  "Refusing the initialize and issuing a fresh ID both pass.",
		Fix:    "Always generate the ID on initialize, and never take it from the request.",
		Run: func(t *T) {
			model := t.Open()
			chosen := WithSessionID(refusedID(t, model))
			leave(t, model)
			s := t.Client()
			if s.Initialize(chosen).Served() {
				s.Initialized(chosen)
			}
			if ping := s.Ping(chosen); ping.Served() {
				t.Cite(ping).Flagf("a session ID that the client made up and sent with initialize is now served, want 404")
			}
		},
	},
	{
		ID: "session.odd-ids-refused", Level: Practice, Revisions: Handshake, Needs: NeedsSession,
		Title:  "Odd session IDs are refused",
		Method: "Sends requests with a live ID cut short and made longer and, on a loopback URL only since it can crash a server, with the ID " + inheritedKey + ". Each should get a 4xx, and the live session should go on.",
		Why:    "A lookup that finds something for such an ID crashes on it, or lets a near miss into a session.",
		Legal:  "400 is as good as 404.",
		Fix:    "Compare the whole ID exactly. In JavaScript, keep sessions in a Map: a plain object has inherited keys, and one request with the ID __proto__ can corrupt the whole process.",
		Run: func(t *T) {
			s := t.Client().Open()
			refusedID(t, s)
			for _, odd := range []struct{ what, id string }{
				{"the session ID " + inheritedKey + " (a key of every JavaScript object)", inheritedKey},
				{"a live session ID less its last two characters", s.ID()[:len(s.ID())-2]},
				{"a live session ID with characters added", s.ID() + "00"},
			} {
				if odd.id != inheritedKey || t.IsLoopback() {
					t.Expect(s.Ping(WithSessionID(odd.id))).To(BeRefused, "POST with %s", odd.what)
				}
			}
			if ping := s.Ping(); !ping.Served() {
				t.Cite(ping).Suspectf("after requests with odd IDs, one in the live session got %v, want a result", ping)
			}
		},
	},
}

// offeredGetAndDelete skips the check if the server offers neither.
func offeredGetAndDelete(t *T) []verb {
	if !t.GetStream && !t.Deletes {
		t.Skipf("the server offers neither GET nor DELETE")
	}
	return getsAndDelete(t)
}

const unissuedID = "a session ID that was never issued"

// expectUnknownID sends each verb with a made-up ID. It may end the session.
func expectUnknownID(t *T, s *Session, verbs []verb, allowed Outcome, granted func(verb, *wire.Exchange) bool) {
	unknown := WithSessionID(madeUpID(t, s))
	// forged is the first refusal that a plain request gets too, as it would for a bad signature.
	var forged *wire.Exchange
	guard{
		flaw: unissuedID, option: unknown, granted: granted,
		want: Outcome{Want: "404", Holds: func(x *wire.Exchange) bool {
			excuseSignedID(t, s, x)
			return allowed.Holds(x)
		}},
		excused: func(x *wire.Exchange) bool {
			if forged == nil && refuseAsForged.Holds(x) && s.Ping(unknown).Status() == x.Status() {
				forged = x
			}
			return forged != nil && forged.Status() == x.Status()
		},
	}.expectOn(t, s, verbs)
	if forged == nil {
		return
	}
	if t.Deletes && s.Delete().OK() && !isNotFound(t.Retry(func() *wire.Exchange { return s.Ping() }, HaveStatus(404))) {
		t.Expect(forged).To(HaveStatus(404), "%s with %s", forged.Request.Label(), unissuedID)
	}
	t.Cite(forged).Advisef("%s with %s got %v; unless that is for a bad signature, clients will miss their 404 after a restart", forged.Request.Label(), unissuedID, forged)
}

// refusedID is a made-up ID that the server has been seen to refuse. Without one the check ends.
func refusedID(t *T, s *Session) string {
	id := madeUpID(t, s)
	switch x := flawedPing(t, s, WithSessionID(id)); {
	case x.Served():
		t.Skipf("the server serves any session ID, which session.unknown-id-404 reports")
	case !BeRefused.Holds(x):
		t.Cite(x).Blockedf("session.unknown-id-404", "any unknown session ID gets %v", x)
	}
	return id
}
