package engine

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// survey fills in the facts of a handshake revision, from a session that has had its initialize result.
func (t *T) survey(s *Session) error {
	err := t.gatherFacts(s)
	if t.Sessions && slices.ContainsFunc(s.Exchanges(), HaveStatus(http.StatusNotFound).Holds) {
		if scattered := t.findScattering(); scattered != nil {
			t.broken = scattered
			return nil
		}
	}
	return err
}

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

func (t *T) gatherFacts(s *Session) error {
	t.Greeting, t.Capabilities = s.Greeting(), s.Greeting().Response().Get("result.capabilities")
	t.SampleID, t.Sessions = s.ID(), s.ID() != ""
	if err := t.findMarker(s); err != nil || t.broken != nil {
		return err
	}

	t.weighLists(s)

	// The session's own socket is left behind here, which a server must not mind.
	s.defaults = nil
	get := s.StartGet()
	if t.broken = t.findCrowdingFault(s); t.broken != nil {
		return nil
	}
	t.GetHeld = !get.AwaitHeaders(t.Grace()) && !get.Ended()
	t.GetStream = t.GetHeld || OpenAStream.Holds(get)
	if err := t.timeSlowTool(s); err != nil {
		return err
	}
	if !sawEventID(s) && !t.RepliesStream && OpenAStream.Holds(get) {
		get.AwaitEvent(t.Settle(), func(wire.Event) bool { return true })
	}
	t.EventIDs = sawEventID(s)

	if t.Sessions {
		end := t.tryDelete(s)
		if end.Status() == http.StatusNotFound {
			// The session may have expired while the slow tool ran.
			end = t.tryDelete(t.Client().Open())
		}
		t.Deletes, t.DeleteRefused = end.OK(), end.Status() == http.StatusMethodNotAllowed
	}
	return nil
}

func (t *T) tryDelete(s *Session) *wire.Exchange {
	end := s.start(http.MethodDelete, "", s.draft(nil))
	end.AwaitHeaders(t.Patience())
	return end
}

func sawEventID(s *Session) bool {
	return slices.ContainsFunc(s.Exchanges(), func(x *wire.Exchange) bool { return x.LastEventID() != "" })
}

// findMarker finishes the handshake and finds a request that the server serves. Without one, the revision is broken.
func (t *T) findMarker(s *Session) error {
	notice := s.Initialized()
	unfinished := blameOn("http.notification-202", notice, "notifications/initialized got %v, want 202", notice)
	switch {
	case notice.Throttled():
		return throttled(notice)
	case notice.Err() != nil:
		t.broken = unfinished
		return nil //nolint:nilerr // a finding, not the end of the run
	}
	ping := s.Ping()
	t.RepliesStream = ping.IsStream()
	switch list := t.DeclaredList(); {
	case ping.Throttled():
		return throttled(ping)
	case ping.Served() && !notice.OK() && list != "" && !s.Request(list, nil).Served():
		t.broken = unfinished // only ping is served in a handshake that never ends
	case ping.Served():
	case list != "" && ping.Err() == nil && s.Request(list, nil).Served():
		t.Marker = list
	case !notice.OK() && notice.Status() != ping.Status():
		t.broken = unfinished
	case t.Sessions && HaveStatus(http.StatusBadRequest, http.StatusNotFound).Holds(ping):
		t.broken = blameOn("session.id-works-on-any-connection", ping, "ping with the ID just issued got %v, want a result", ping)
	default:
		t.broken = blameOn("jsonrpc.ping", ping, "ping after the handshake got %v, want a result", ping)
	}
	return nil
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

func blameOn(id string, x *wire.Exchange, format string, args ...any) *blame {
	return &blame{id: id, message: fmt.Sprintf(format, args...), cited: citation{exchanges: []*wire.Exchange{x}}}
}

func throttled(x *wire.Exchange) error {
	return fmt.Errorf("the server is rate-limited or down: %s kept getting %v; lift the limit for the run, or try again later", x.Request.Label(), x)
}

// timeSlowTool calls the slow tool, if there is one, with only one quick request beside it.
func (t *T) timeSlowTool(s *Session) error {
	tool := t.Settings.SlowTool
	if tool.Name == "" {
		return nil
	}
	x := s.StartCall(tool, WithProgress("probe-"+t.Revision))
	var beside *wire.Exchange
	if !x.AwaitResponse(t.Settle()) {
		beside = s.Start(t.Marker, nil)
	}
	if t.Finish(x); x.Err() != nil && !x.Response().Exists() {
		advice := "the connection broke, so see whether the server crashed or a proxy cut it"
		if _, slow := errors.AsType[wire.TimeoutError](x.Err()); slow {
			advice = "make it quicker, or give a longer --timeout"
		}
		return fmt.Errorf("the call of --slow-tool %q got %v: %s", tool.Name, x, advice)
	}
	t.Slow = SlowCall{Took: time.Since(x.StartedAt()), Streamed: x.IsStream(), Polled: x.ClosedForPolling(), Response: x.Response()}
	if remaining := t.Slow.Took - t.Settle(); beside != nil && remaining > 2*t.Settle() {
		answer := beside.Response()
		t.Slow.Blocks = !answer.Exists() || answer.At.Sub(beside.StartedAt()) > remaining*3/4
	}
	for _, message := range x.Messages() {
		if message.IsProgress() {
			t.Slow.Progress++
		}
	}
	t.Slow.OutlivesSession = t.Sessions && s.Ping().Status() == http.StatusNotFound
	return nil
}
