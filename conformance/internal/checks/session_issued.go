package checks

import (
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/sessionid"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const (
	fixWeakID = "Make each ID from 16 or more bytes of a cryptographic random source, or use a version 4 UUID."
	// causeWeakID joins the findings on IDs that are not random.
	causeWeakID = "weak-id"
	idsAtOnce   = 3
)

// idSample is the initialize requests of a few sessions, some opened at once and the others each after a DELETE.
var idSample = &Scenario[[]*wire.Exchange]{
	Sessions: idsAtOnce,
	Run: func(t *T) []*wire.Exchange {
		sample := []*wire.Exchange{t.Greeting}
		sameBody := WithID(t.NextID())
		for tried, size := 0, min(idsAtOnce, t.SessionBudget()); tried < sessionid.EnoughSamples; tried, size = tried+size, 1 {
			clients := make([]*Session, size)
			t.Parallel(size, func(i int) {
				clients[i] = t.Client()
				clients[i].Initialize(sameBody)
			})
			for _, s := range clients {
				if s.Greeting().Served() && s.ID() != "" {
					sample = append(sample, s.Greeting())
				}
				leave(t, s)
			}
		}
		return sample
	},
}

var issuedIDChecks = []*Check{
	{
		ID: "session.id-visible-ascii", Level: Must, Revisions: Handshake, Needs: NeedsSession,
		Title:  "A session ID is visible ASCII",
		Spec:   specSessions,
		Method: "Reads every session ID issued during the run. Each byte must lie between 0x21 and 0x7E.",
		Why:    "HTTP libraries and proxies trim, re-encode or refuse other bytes, and the ID then no longer matches.",
		Legal:  "Any length and format pass. Blanks around the header's value are no part of the ID.",
		Fix:    "Encode the ID as hex or base64url, and keep names and dates out of it.",
		Run:    probeSuffices,
		Inspect: func(x *wire.Exchange) Sighting {
			if !issuesID(x) {
				return NothingToJudge
			}
			id := []byte(x.IssuedID())
			if i := slices.IndexFunc(id, func(b byte) bool { return b < 0x21 || b > 0x7e }); i >= 0 {
				return Breachf("byte %d of the session ID is 0x%02X, want 0x21 to 0x7E", i+1, id[i])
			}
			return Fine
		},
	},
	{
		ID: "session.id-header-once", Level: Practice, Revisions: Handshake, Needs: NeedsSession,
		Title:  "The session ID header is sent once",
		Method: "Counts the Mcp-Session-Id lines in every reply to initialize.",
		Why:    "Clients built on fetch join repeated lines with a comma, and send back an ID that the server does not know.",
		Legal:  "Later replies may repeat the header or leave it out.",
		Fix:    "Set the header in one place. A middleware or proxy that adds it beside the transport is the usual cause.",
		Run:    probeSuffices,
		Inspect: func(x *wire.Exchange) Sighting {
			if !issuesID(x) {
				return NothingToJudge
			}
			if lines := len(x.Header().Values(wire.SessionHeader)); lines > 1 {
				return Breachf("the reply to initialize has %d Mcp-Session-Id lines, want one", lines)
			}
			return Fine
		},
	},
	{
		ID: "session.id-unique", Level: Should, Revisions: Handshake, Needs: NeedsSession, Once: true, Uses: idSample,
		Title: "No session ID is issued twice",
		Spec:  specSessions, Cause: causeWeakID,
		Method: "Opens several sessions with the same request, some at once and some after a DELETE, and compares their IDs.",
		Why:    "Two clients with one ID share their state, get each other's messages and end each other's session.",
		Legal:  "A 429 or 503 only makes the sample smaller.",
		Fix:    fixWeakID,
		Run: func(t *T) {
			sample := idSample.Of(t)
			if len(sample) < 3 {
				t.Inconclusivef("the server gave too few session IDs to compare")
			}
			first := map[string]*wire.Exchange{}
			for _, x := range sample {
				if earlier := first[x.IssuedID()]; earlier != nil {
					t.Cite(earlier, x).Given(earlier.Request.Trail.Exchanges()...).Flagf("two initialize requests got the same session ID")
				}
				first[x.IssuedID()] = x
			}
		},
	},
	{
		ID: "session.id-unpredictable", Level: Should, Revisions: Handshake, Needs: NeedsSession, Once: true, Uses: idSample,
		Title: "A session ID cannot be guessed",
		Spec:  specSessions, Cause: causeWeakID,
		Method: "Compares several IDs. Without their fixed parts, counters and clock readings, they should have room for 64 random bits.",
		Why:    "Whoever guesses an ID can act in that session, and read what is sent to it.",
		Legal:  "Fixed prefixes, JWTs, and UUIDs of version 4 or 7 pass. The 64 bits are this suite's floor. A sample can show that IDs are weak, never that they are strong.",
		Fix:    fixWeakID,
		Run: func(t *T) {
			const floor = 64
			sample := idSample.Of(t)
			if len(sample) < sessionid.EnoughSamples {
				t.Inconclusivef("the server gave %d session IDs, and it takes %d to see a pattern", len(sample), sessionid.EnoughSamples)
			}
			ids := make([]string, len(sample))
			for i, x := range sample {
				ids[i] = x.IssuedID()
			}
			if room := sessionid.Room(ids); room < floor {
				t.Cite(sample[len(sample)-3:]...).Flagf("apart from fixed text, counters and clock readings, %d session IDs have room for at most %d random bits each, want %d", len(ids), int(room), floor)
			}
		},
	},
	{
		ID: "session.id-works-on-any-connection", Level: Should, Revisions: Handshake, Needs: NeedsSession,
		Title:  "A session ID works on any connection",
		Spec:   specSessions,
		Method: "Makes the handshake, closes its connection, and sends a request over a new one. It should be served, and the reply should name no other ID. After any 404 in the run's first session, several requests in a new one look for replicas that share no sessions.",
		Why:    "Clients and proxies open and close connections as they please. Only the header names the session.",
		Legal:  legalInferred + "The reply need not repeat the ID. Affinity cookies are sent back. A server may end a session at will, so a loss has to show twice.",
		Fix:    "With several workers or replicas behind a balancer, keep sessions in a store that all share, or make routing sticky by Mcp-Session-Id. With one, keep them in a map by ID that outlives requests and connections, and issue the ID only once.",
		Run: func(t *T) {
			socket := t.NewConnection()
			s := t.Client(Over(socket)).Open()
			socket.Close()
			t.Sleep(t.Settle()) // for the server to notice
			switch ping := s.Ping(); {
			case !ping.Served():
				t.Cite(ping).Suspectf("after the handshake's connection was closed, a request got %v, want a result", ping)
			case ping.IssuedID() != "" && ping.IssuedID() != s.ID():
				t.Cite(ping).Flagf("the reply to a request in the session has another Mcp-Session-Id, want the same or none")
			}
		},
	},
}

func issuesID(x *wire.Exchange) bool {
	return x.Request.RPCMethod() == "initialize" && x.Served() && x.IssuedID() != ""
}
