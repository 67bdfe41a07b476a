package checks

import (
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const (
	slowToolTooQuick = "the slow tool ends too soon: give it arguments that make it take longer"
	slowToolInJSON   = "the slow tool is answered with JSON, not with a stream"
	slowToolSilent   = "the slow tool sends too little progress to tell"
)

// slowTokenPrefix begins the progress tokens of callSlowTool.
const slowTokenPrefix = "slow-"

// slowToolLasts reports whether there is a slow tool, and time to do something while it runs.
func slowToolLasts(t *T) bool { return t.Slow.Took >= 50*time.Millisecond+3*t.Server.RoundTrip }

// slowToolHelps is for checks that can do without the slow tool: it lasts, and it answers.
func slowToolHelps(t *T) bool { return slowToolLasts(t) && t.Slow.Response.Exists() }

// needSlowResult ends a check that would take the slow tool's usual silence for its own finding.
func needSlowResult(t *T) {
	if t.Slow.Response.Exists() {
		return
	}
	culprit := "sse.post-carries-response"
	if t.Slow.Polled && t.Revision == November2025 {
		culprit = "resume.polling-completes"
	}
	t.Blockedf(culprit, "even an undisturbed call of the slow tool gets no response")
}

// callSlowTool starts a call with a progress token of its own, unless an option gives one.
func callSlowTool(t *T, s *Session, options ...Option) *wire.Exchange {
	return s.StartCall(t.Settings.SlowTool, append([]Option{WithProgress(slowTokenPrefix + t.NextID())}, options...)...)
}

// startSlowCall is callSlowTool that returns once the call is under way. It skips the check if the tool is too quick for that.
func startSlowCall(t *T, s *Session, options ...Option) *wire.Exchange {
	if !slowToolLasts(t) {
		t.Skipf(slowToolTooQuick)
	}
	call := callSlowTool(t, s, options...)
	// A reply in JSON shows no sign of life, so there the wait has to do.
	call.AwaitMessage(t.Slow.Took/3, func(wire.Message) bool { return true })
	switch {
	case call.Served():
		t.Skipf(slowToolTooQuick)
	case call.Response().Exists() || call.Status() != 0 && !call.OK() || call.Err() != nil:
		t.Cite(call).Inconclusivef("the call of the slow tool got %v", t.Finish(call))
	}
	return call
}

// outlastCall waits until a call of the slow tool that nobody is reading must have ended.
func outlastCall(t *T, s *Session, call *wire.Exchange) {
	idleInSession(t, s, time.Until(call.StartedAt().Add(t.Slow.Took+t.Settle())))
}

// idleInSession sleeps, and keeps the session from expiring meanwhile.
func idleInSession(t *T, s *Session, d time.Duration) {
	awaitInSession(t, s, d, func(step time.Duration) bool {
		t.Sleep(step)
		return false
	})
}

// awaitInSession is await(limit), taken in steps with a request between them where a stated TTL could end the session.
func awaitInSession(t *T, s *Session, limit time.Duration, await func(time.Duration) bool) bool {
	step, deadline := t.Settings.TTL/3, time.Now().Add(limit)
	for step > 0 && s.ID() != "" && time.Until(deadline) > step {
		if await(step) {
			return true
		}
		s.Ping()
	}
	return await(time.Until(deadline))
}

// needLiveSession ends a check whose session has ended, which explains any silence or closed stream.
func needLiveSession(t *T, s *Session) {
	if ping := s.Ping(); ping.Status() == http.StatusNotFound {
		t.Cite(ping).Inconclusivef("the session ended before the check did")
	}
}

// progressOf matches the progress notifications of a request, on whatever stream.
func progressOf(call *wire.Exchange) func(wire.Message) bool {
	token := gjson.Get(call.Request.Body, "params._meta.progressToken")
	return func(m wire.Message) bool {
		return m.IsProgress() && wire.SameScalar(m.Get("params.progressToken"), token)
	}
}

// about rounds a time for a message.
func about(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
