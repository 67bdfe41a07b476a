package checks

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// droppedCall is a call of the slow tool that the client has hung up on.
type droppedCall struct {
	t *T
	s *Session
	// legs are the call's POST, and then each GET that resumed it.
	legs []*wire.Exchange
}

// dropSlowCall hangs up on the slow tool after an event with an ID, or skips the check.
func dropSlowCall(t *T, s *Session) *droppedCall {
	if !t.Slow.Streamed {
		t.Skipf(slowToolInJSON)
	}
	call := startSlowCall(t, s, NoResume)
	_, resumable := call.AwaitEvent(t.Slow.Took+t.Settle(), hasEventID)
	if call.Drop(); !resumable || call.Response().Exists() {
		t.Skipf("the slow tool's stream has no event ID before its response")
	}
	return &droppedCall{t, s, []*wire.Exchange{call}}
}

func hasEventID(event wire.Event) bool { return event.ID != "" }

func (d *droppedCall) post() *wire.Exchange { return d.legs[0] }

func (d *droppedCall) last() *wire.Exchange { return d.legs[len(d.legs)-1] }

// resume hangs up on the last leg, and asks for what follows the newest event ID once any retry delay is over.
func (d *droppedCall) resume() *wire.Exchange {
	d.last().Drop()
	var cursor string
	var delay time.Duration
	for _, leg := range d.legs {
		cursor = cmp.Or(leg.LastEventID(), cursor)
		if retry, told := leg.RetryDelay(); told {
			delay = retry
		}
	}
	if delay > d.t.Settings.Timeout {
		d.t.SkipWithout("--timeout", fmt.Sprintf("the server has clients wait %v before they resume", delay))
	}
	idleInSession(d.t, d.s, time.Until(d.last().EndedAt().Add(delay)))
	d.legs = append(d.legs, getOnceReleased(d.t, d.s, WithLastEventID(cursor)))
	return d.last()
}

// awaitResponse reads the last leg, and resumes again as often as the server closes it with a retry field or a new event ID.
func (d *droppedCall) awaitResponse(limit time.Duration) wire.Message {
	// An id that has changed its type is for the jsonrpc checks.
	isOwn := func(m wire.Message) bool { return m.IsResponse() && m.Get("id").String() == d.post().Request.RPCID() }
	for deadline := time.Now().Add(limit); ; d.resume() {
		leg := d.last()
		awaitInSession(d.t, d.s, time.Until(deadline), func(step time.Duration) bool { return leg.AwaitMessage(step, isOwn).Exists() || leg.Ended() })
		_, told := leg.RetryDelay()
		if response := leg.Find(isOwn); response.Exists() || !told && !leg.ClosedForPolling() || time.Now().After(deadline) {
			return response
		}
		d.t.Sleep(d.t.Settle())
	}
}

// collect lets the tool finish, resumes, and returns the response if that brings it. It skips the check on 405.
func (d *droppedCall) collect() wire.Message {
	outlastCall(d.t, d.s, d.post())
	switch resumed := d.resume(); {
	case resumed.Status() == http.StatusMethodNotAllowed:
		learnResumption(d.t, false)
		d.t.Skipf(resumptionRefused)
	case !d.t.GetStream && !isListening(resumed) && d.s.Get().Status() != http.StatusMethodNotAllowed:
		d.t.Cite(resumed).Blockedf("sse.get-stream-or-405", "no GET opens a stream: resuming got %v", resumed)
	}
	response := d.awaitResponse(d.t.Patience())
	if !response.Exists() {
		needLiveSession(d.t, d.s)
	}
	learnResumption(d.t, response.Exists())
	return response
}

const resumptionRefused = "the server does not offer resumption: GET with Last-Event-ID gets 405"

// learnResumption notes whether a stream was replayed. One that was settles it.
func learnResumption(t *T, replayed bool) {
	t.Learn(func(profile *reports.Profile) {
		if replayed || profile.Resumption == nil {
			profile.Resumption = &replayed
		}
	})
}
