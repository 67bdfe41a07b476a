package checks

import (
	"net/http"
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const (
	specOrigin = "basic/transports#security-warning"
	fixOrigin  = "Ahead of every method, answer 403 when Origin is present and not on a list of your own, and on a local server do the same for Host. Most SDKs leave this off until you give them the lists, and CORS headers do not replace it."
	// causeRebinding joins the findings of a server with no guard against web pages.
	causeRebinding = "rebinding"
	// foreignHost is under a top-level domain that never resolves.
	foreignHost   = "foreign.invalid"
	foreignOrigin = "https://" + foreignHost
)

var (
	fromForeignOrigin = WithHeader("Origin", foreignOrigin)
	toForeignHost     = WithHeader("Host", foreignHost)
)

var securityChecks = slices.Concat([]*Check{
	{
		ID: "security.origin-403", Level: Must, Revisions: []string{November2025, July2026},
		Title: "A foreign Origin gets 403",
		Spec:  specOrigin, ModernSpec: "basic/transports/streamable-http#security--endpoint", Cause: causeRebinding,
		Method: "Sends " + everyVerbText + " with Origin: " + foreignOrigin + ", and at " + July2026 + " a retry of the asking tool too. Each must get 403.",
		Why:    "By DNS rebinding, any web page that the user visits can call the tools of a server on their machine or network.",
		Legal:  "Which origins are valid is the server's choice, so acceptance fails only on a loopback URL that takes a foreign Host too, and is otherwise a warning.",
		Fix:    fixOrigin,
		Run: func(t *T) {
			expectOriginGuarded(t, HaveStatus(403))
		},
	},
	{
		ID: "security.origin-refused", Level: Must, Revisions: []string{March2025, June2025},
		Title: "A foreign Origin is refused",
		Spec:  specOrigin, Cause: causeRebinding,
		Method: "Sends a valid initialize with Origin: " + foreignOrigin + ". It must be refused, and leave no session. So must " + everyVerbText + " after the handshake.",
		Why:    "By DNS rebinding, any web page that the user visits can call the tools of a server on their machine or network.",
		Legal:  "These revisions name no status, so any refusal passes. Acceptance fails only on a loopback URL that takes a foreign Host too, and is otherwise a warning.",
		Fix:    fixOrigin,
		Run: func(t *T) {
			s := t.Client()
			x := s.Initialize(fromForeignOrigin)
			if excuseCredential(t, x); isGranted(x) {
				flagForeignOrigin(t, s, x, x.Request.Label())
				return
			}
			if x.Throttled() {
				t.Cite(x).Inconclusivef("initialize got %v", x)
			}
			if s.ID() != "" && s.Ping().Served() {
				t.Cite(x).Flagf("initialize with a foreign Origin got %v, yet the session ID in that reply works", x)
			}
			if !BeRefused.Holds(x) {
				t.Notef("a foreign Origin gets %v, and later revisions want 403", x)
			}
			expectOriginGuarded(t, Outcome{Want: "a refusal", Holds: func(x *wire.Exchange) bool { return !isGranted(x) }})
		},
	},
	{
		ID: "security.host-checked", Level: Practice, Revisions: AllRevisions,
		Title: "A local server refuses a foreign Host", Cause: causeRebinding,
		Method: "On a loopback URL, sends " + everyVerbText + " with Host: " + foreignHost + ", and wants a 4xx. The address dialled stays the same.",
		Why:    "A page that has rebound its name to this machine sends that name as Host, even on a GET, which carries no Origin.",
		Legal:  "400, 403 and 421 are all in use. A server that is meant to sit behind a proxy may take any Host.",
		Fix:    "Answer 403 unless Host is localhost, a loopback address or a name on a list of your own.",
		Run: func(t *T) {
			if !t.IsLoopback() {
				t.Skipf("the URL does not name this machine")
			}
			s := t.Open()
			requireServed(t, s.Ping())
			guard{flaw: "Host: " + foreignHost, option: toForeignHost, want: BeRefused}.expectOn(t, s, everyVerb(t, t.Marker))
		},
	},
}, credentialChecks, hijackChecks)

// expectOriginGuarded stops at the first request that gets its way.
func expectOriginGuarded(t *T, want Outcome) {
	s, open := t.Client().Open(), false
	requireServed(t, s.Ping())
	origin := guard{
		flaw: "a foreign Origin", option: fromForeignOrigin,
		want: Outcome{Want: want.Want, Holds: func(x *wire.Exchange) bool {
			excuseCredential(t, x)
			return want.Holds(x)
		}},
		granted: func(v verb, x *wire.Exchange) bool {
			flagForeignOrigin(t, s, x, v.name)
			open = true
			return true
		},
	}
	for _, v := range everyVerb(t, t.Marker) {
		if origin.expectOn(t, s, []verb{v}); open {
			return
		}
	}
}

func excuseCredential(t *T, x *wire.Exchange) {
	if x.Status() == http.StatusUnauthorized {
		t.Cite(x).Inconclusivef("%s with a foreign Origin got %v, which may be for its credential", x.Request.Label(), x)
	}
}

// flagForeignOrigin records the finding for a request that got its way.
func flagForeignOrigin(t *T, s *Session, x *wire.Exchange, request string) {
	if t.IsLoopback() {
		leave(t, s)
		if rebound := opening(t, t.Client(toForeignHost)); rebound.Served() {
			t.Cite(x).Flagf("%s with a foreign Origin got %v, want 403; a foreign Host is served too, so this local server is open to DNS rebinding", request, x)
		}
	}
	t.Cite(x).Warnf("%s with a foreign Origin got %v, want 403 unless every web page is meant to reach this server", request, x)
}

// opening sends a new client's first request.
func opening(t *T, s *Session) *wire.Exchange {
	if t.IsModern() {
		return s.Ping()
	}
	return s.Initialize()
}
