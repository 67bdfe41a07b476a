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

func (t *T) gatherFacts(s *Session) error {
	t.Greeting, t.Capabilities = s.Greeting(), s.Greeting().Response().Get("result.capabilities")
	t.SampleID, t.Sessions = s.ID(), s.ID() != ""
	if err := t.findMarker(s); err != nil || t.broken != nil {
		return err
	}

	t.weighLists(s)

	// The session's own socket is left behind here, which a server must not mind.
	s.defaults = nil
	get := s.StartGet(Over(t.NewConnection())) // so that the next steps find an open one in the pool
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
