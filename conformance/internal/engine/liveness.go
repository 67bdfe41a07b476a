package engine

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// StaysUp is the ID of the check that reports a server which stopped answering.
const StaysUp = "http.stays-up"

// blame is a fault that leaves other checks nothing to test.
type blame struct {
	// id is that of the one check that reports it. It is empty where no rule is broken.
	id      string
	message string
	cited   citation
}

func (b *blame) verdictFor(check *Check) *verdict {
	if check != nil && check.ID == b.id {
		return &verdict{status: check.findingStatus(), message: b.message, cited: b.cited}
	}
	return &verdict{status: reports.Inconclusive, message: b.message, blockedBy: b.id}
}

// cutShort is the verdict of a job that the end of the run overtook.
func (r *run) cutShort(j *job) verdict {
	stopped := r.stopReason()
	switch {
	case stopped == nil:
		return verdict{status: reports.Inconclusive, message: "the run was interrupted"}
	case j.check != nil && j.revision == r.facts[0].Revision:
		return *stopped.verdictFor(j.check)
	default:
		return *stopped.verdictFor(nil)
	}
}

func (r *run) stop(reason *blame) {
	r.mu.Lock()
	if r.stopped == nil && r.ctx.Err() == nil {
		r.stopped = reason
	}
	r.mu.Unlock()
	r.cancel()
}

func (r *run) stopReason() *blame {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped
}

func (r *run) stopAtLimit(x *wire.Exchange) {
	r.stop(&blame{message: fmt.Sprintf("the server answered %s with %v, which is past what the suite reads", x.Request.Label(), x.Err())})
}

// ConfirmAlive ends the run, with a finding for StaysUp, if the server no longer answers.
func (t *T) ConfirmAlive() {
	if t.job != nil && t.job.phase == Last {
		t.run.lastLivenessTest.Do(t.run.confirmAlive) // one serves for every revision
	} else {
		t.run.confirmAlive()
	}
	t.endIfCancelled()
}

// confirmAlive stops the run if the server has stopped answering. Callers share
// a test, but not one that began before they asked: it may have got in first.
func (r *run) confirmAlive() {
	for wanted := r.livenessTests.Load() + 1; ; {
		if test, _, _ := r.liveness.Do("", func() (any, error) { return r.testLiveness(), nil }); test.(int64) >= wanted {
			return
		}
	}
}

// testLiveness returns the test's number.
func (r *run) testLiveness() int64 {
	number := r.livenessTests.Add(1)
	r.mu.Lock()
	before := slices.Clone(r.recent)
	r.mu.Unlock()

	t := r.newT(nil, r.facts[0])
	var silence *wire.Exchange
	_ = t.protect(func() { silence = t.findSilence() }) // it ends early only if the run has
	if silence != nil {
		r.stop(blameSilence(silence, before))
	}
	release(t.cleanUp())
	return number
}

// findSilence returns the last failure if the server fails for a few seconds on end, and otherwise nil.
func (t *T) findSilence() *wire.Exchange {
	for deadline := time.Now().Add(t.Patience()); ; t.Sleep(t.Patience() / 10) {
		failure := t.knock()
		if failure == nil || time.Now().After(deadline) {
			return failure
		}
	}
}

// knock returns the exchange that shows the server to be down, or nil.
func (t *T) knock() *wire.Exchange {
	// Checks that run alone count sessions, so there a new one is the last resort.
	counting := Phase(t.run.phase.Load()) == Alone
	var inSession *wire.Exchange
	if !counting && !t.IsModern() {
		if inSession = t.knockInSession(); inSession == nil || inSession.Err() != nil || inSession.OK() && !inSession.Response().Exists() {
			return inSession
		}
	}
	// A server that is only full still tells a stranger that it needs a session.
	stranger := t.Client(NoBackoff).Ping()
	switch {
	case isShutOut(stranger) && t.IsModern():
		return stranger // with no sessions, it was a valid request
	case isShutOut(stranger):
		if counting {
			inSession = t.knockInSession()
		}
		if inSession != nil && inSession.Request.SessionID() == "" && inSession.Status() == stranger.Status() {
			return inSession
		}
		return nil
	case stranger.OK() && stranger.Response().Exists(), BeRefused.Holds(stranger) && stranger.Status() != http.StatusTooManyRequests:
		return nil
	case counting && t.Settings.Cap > 0 && stranger.Status() == http.StatusServiceUnavailable:
		return nil // the check may be holding it full, and the last phase asks again
	case stranger.Err() != nil || t.IsModern():
		return stranger
	case counting:
		inSession = t.knockInSession()
	}
	// It may be up, or full, and merely mishandle the missing ID.
	if inSession == nil || inSession.Status() == http.StatusServiceUnavailable && stranger.Status() == http.StatusInternalServerError {
		return nil
	}
	return inSession
}

// knockInSession returns the step at which a new client fails, or nil.
func (t *T) knockInSession() *wire.Exchange {
	s := t.Client(NoBackoff)
	if x := s.Initialize(); !x.Served() {
		return x
	}
	if x := s.Initialized(); x.Err() != nil {
		return x
	}
	if x := s.Ping(); !x.Served() {
		return x
	}
	return nil
}

func blameSilence(silence *wire.Exchange, before []*wire.Exchange) *blame {
	message := fmt.Sprintf("the server stopped answering: %s got %v", silence.Request.Label(), silence)
	switch status := silence.Status(); {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable && silence.Header().Get("Retry-After") != "":
		return &blame{message: fmt.Sprintf("the server answers every request with %d: lift its rate limit for the run, or try a lower --parallel and fewer checks", status)}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return &blame{message: fmt.Sprintf("the server now refuses the suite's credential or address with %d: use a token that outlasts the run, and exempt the suite from any firewall", status)}
	case status == http.StatusServiceUnavailable:
		message += ", unless that is a rate limit, which should send Retry-After"
	case status/100 == 3, status/100 == 2 && silence.Err() == nil:
		message = fmt.Sprintf("the URL stopped serving MCP: %s got %v, as it would if a proxy or a login page had taken over", silence.Request.Label(), silence)
	}
	suspects := lastBeforeSilence(before)
	var names []string
	for _, x := range suspects {
		name := x.Request.Label()
		if x.Dropped() {
			name += " (dropped)"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		message += "; the likely cause is among the last requests before that: " + strings.Join(names, ", ")
	}
	return &blame{id: StaysUp, message: message, cited: citation{exchanges: []*wire.Exchange{silence}, background: suspects}}
}

// lastBeforeSilence picks the first exchange that failed and those that ended
// last before it, DELETEs and dropped streams above all.
func lastBeforeSilence(recent []*wire.Exchange) []*wire.Exchange {
	const kept = 3
	var risky, answered, failed []*wire.Exchange
	for _, x := range recent {
		switch {
		case x.Status() == 0 || x.Status() >= 500:
			if len(failed) == 0 && !x.Dropped() {
				failed = append(failed, x)
			}
		case x.Request.Method == http.MethodDelete || x.Dropped():
			risky = append(risky, x)
		default:
			answered = append(answered, x)
		}
	}
	last := func(exchanges []*wire.Exchange) []*wire.Exchange { return exchanges[max(0, len(exchanges)-kept):] }
	return slices.SortedFunc(slices.Values(slices.Concat(last(risky), last(answered), failed)), wire.ByStart)
}
