package engine

import (
	"net/http"
	"slices"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// findScattering looks for instances that share no sessions behind a balancer, where any request may be the one to get 404.
func (t *T) findScattering() *blame {
	s := t.Client()
	if !s.Initialize().Served() {
		return nil
	}
	s.Initialized()
	pings := make([]*wire.Exchange, 8)
	for round := range slices.Chunk(pings, t.Settings.Parallel) {
		t.Parallel(len(round), func(i int) { round[i] = s.Ping(Over(t.NewConnection())) })
	}
	lost := slices.DeleteFunc(slices.Clone(pings), func(x *wire.Exchange) bool {
		return x.Status() != http.StatusNotFound || x.Response().ErrorCode() == -32601
	})
	if len(lost) == 0 {
		return nil
	}
	return blameOn("session.id-works-on-any-connection", lost[0],
		"the server does not know the session that it has just issued: %d of %d requests with its ID got %v, want a result", len(lost), len(pings), lost[0])
}

// findCrowdingFault looks for the faults that would fail every check once several run at once.
func (t *T) findCrowdingFault(first *Session) *blame {
	if x := first.Ping(Over(t.NewConnection())); !x.Served() && !x.Throttled() {
		// A server may end a session at will, so a second one has to show the same.
		if x = t.Client(Over(t.NewConnection())).Open().Ping(Over(t.NewConnection())); !x.Served() && !x.Throttled() {
			return blameOn("session.id-works-on-any-connection", x, "ping over a new connection got %v, want a result", x)
		}
	}
	if t.SessionBudget() < 2 {
		return nil
	}
	second, found := t.crowd(first)
	if found != nil && second.Greeting().Served() {
		// The loss of a session, or a repeated ID, has to show twice here too.
		second.Initialized()
		_, found = t.crowd(second)
	}
	return found
}

const oneSessionHint = "; if each user is meant to have one session, try --session-budget 1"

// crowd lets a new client in beside an earlier one, and returns it with what went wrong.
func (t *T) crowd(earlier *Session) (newcomer *Session, found *blame) {
	newcomer = t.Client(NoBackoff)
	switch x := newcomer.Initialize(); {
	case HaveStatus(http.StatusTooManyRequests, http.StatusServiceUnavailable).Holds(x):
		return newcomer, nil
	case !x.Served():
		found = blameOn("session.many-clients", x, "initialize from a second client got %v, want a result"+oneSessionHint, x)
	case x.IssuedID() != "" && x.IssuedID() == earlier.ID():
		found = blameOn("session.id-unique", x, "two initialize requests got the same session ID")
	default:
		ping := earlier.Ping()
		if ping.Served() || ping.Throttled() {
			return newcomer, nil
		}
		found = blameOn("session.many-clients", ping, "once a second client had sent initialize, a request from the first got %v, want a result"+oneSessionHint, ping)
	}
	found.cited.background = []*wire.Exchange{earlier.Greeting(), newcomer.Greeting()}
	return newcomer, found
}
