package checks

import (
	"slices"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// expiryActs begin with those that gain most from sharing the witness's round.
var expiryActs = []act{
	{[]string{"expiry.spares-other-sessions"}, (*timeline).openYounger},
	{[]string{
		"expiry.activity-extends", "expiry.call-keeps-alive", "expiry.stream-keeps-alive", "replica.activity-seen-everywhere",
	}, (*timeline).useThenLeave},
	{[]string{"expiry.closes-streams", "expiry.stream-keeps-alive"}, (*timeline).holdStream},
	{[]string{"replica.activity-seen-everywhere"}, (*timeline).useOnReplica},
	{[]string{"expiry.ends-pending-requests", "expiry.call-keeps-alive"}, (*timeline).callAcrossDeadline},
	{[]string{"expiry.not-early", "expiry.spares-other-sessions"}, (*timeline).probeHalfway},
	{[]string{"expiry.unfinished-handshake"}, (*timeline).leaveUnfinished},
}

func (tl *timeline) openYounger(s *Session) func() {
	return func() {
		tl.t.Sleep(tl.ttl * 2 / 3)
		tl.younger = keepInUse(tl.t, atRest(tl.t, s.Open()), tl.thirdOfTTL, tl.settled)
	}
}

func (tl *timeline) useThenLeave(s *Session) func() {
	atRest(tl.t, s.Open())
	return func() {
		tl.used, tl.overdue = tl.useForTwoTTLs(s)
		if tl.used.lost == nil && tl.t.IsUsedBy("expiry.activity-extends") {
			tl.afterUse = tl.probeWhenDue(s)
		}
	}
}

func (tl *timeline) useOnReplica(s *Session) func() {
	if tl.t.Profile().Replicas != sharedReplicas {
		return func() {}
	}
	reachReplica(tl.t, s.Open())
	atRest(tl.t, s)
	return func() {
		if tl.onReplica, _ = tl.useForTwoTTLs(s, OnReplica); tl.onReplica.lost == nil {
			tl.backOnPrimary = askAlive(tl.t, s)
		}
	}
}

func (tl *timeline) probeHalfway(s *Session) func() {
	atRest(tl.t, s.Open())
	return func() {
		tl.t.Sleep(time.Until(s.Greeting().StartedAt().Add(tl.ttl / 2)))
		tl.halfway = askAlive(tl.t, s)
	}
}

func (tl *timeline) leaveUnfinished(s *Session) func() {
	if x := hangUp(tl.t, s.Initialize()); !x.Served() {
		tl.t.Cite(x).Inconclusivef("could not open a session: initialize got %v", x)
	}
	return func() { tl.unfinished = tl.probeWhenDue(s) }
}

func (tl *timeline) holdStream(s *Session) func() {
	stream := atRest(tl.t, s.Open()).StartGet(Silent)
	if tl.t.GetHeld {
		stream.AwaitHeaders(tl.t.Settle())
	} else {
		stream.AwaitHeaders(tl.t.Settings.Timeout)
	}
	opened := time.Now()
	return func() {
		tl.awaitOverdue(opened)
		ping := askAlive(tl.t, s)
		if !ping.Served() {
			stream.AwaitEnd(tl.t.Patience())
		}
		tl.stream = heldOpen{x: stream, ping: ping, overAt: stream.EndedAt()}
		stream.Drop()
	}
}

// outlastsTTL reports whether the slow tool spans even the idle TTL that its own call renews.
func outlastsTTL(t *T) bool {
	cutOff := !t.Slow.Response.IsResult() && t.Slow.Took > t.Settings.TTL*3/4
	return cutOff || t.Slow.Took >= t.Settings.TTL+200*time.Millisecond
}

func (tl *timeline) callAcrossDeadline(s *Session) func() {
	t := tl.t
	atRest(t, s.Open())
	return func() {
		// A shorter call can still span an absolute TTL.
		if !outlastsTTL(t) {
			t.Sleep(time.Until(s.Greeting().StartedAt().Add(tl.ttl - t.Slow.Took/2)))
		}
		tl.call = tl.callAndPing(s)
	}
}

func (tl *timeline) callAndPing(s *Session) heldOpen {
	t := tl.t
	call := heldOpen{x: s.StartCall(t.Settings.SlowTool, WithProgress("across-the-ttl"))}
	if call.x.AwaitResponse(max(t.Slow.Took, tl.ttl+t.Settings.TTLGrace) + t.Patience()) {
		call.overAt = time.Now()
	}
	call.x.Drop()
	call.ping = askAlive(t, s)
	return call
}

// callMissedSweep reports whether the call's session may owe its life to a late sweep alone.
func (e *expiryStory) callMissedSweep() bool {
	return e.late && e.call.ping.Served() && e.call.overAt.Before(e.witness.StartedAt())
}

// staggerCalls keeps the verdict from resting on when a sweep happens to come. It starts
// calls so that, for a whole grace, one of them is always running past its session's TTL.
func (tl *timeline) staggerCalls() {
	t := tl.t
	step := (t.Slow.Took - tl.ttl) * 3 / 4
	if step <= 0 || int(t.Settings.TTLGrace/step) >= t.SessionBudget() {
		return
	}
	calls := make([]heldOpen, t.Settings.TTLGrace/step+1)
	t.Parallel(len(calls), func(i int) {
		t.Sleep(time.Duration(i) * step)
		if s := t.Client(); s.Initialize().Served() {
			s.Initialized()
			calls[i] = tl.callAndPing(atRest(t, s))
			leave(t, s)
		}
	})
	if lost := slices.IndexFunc(calls, func(c heldOpen) bool { return c.x != nil && tl.endedLikeWitness(c.ping) }); lost >= 0 {
		tl.callInSweep = &calls[lost]
	} else if !slices.ContainsFunc(calls, func(c heldOpen) bool { return c.x == nil || !c.ping.Served() }) {
		tl.callInSweep = &calls[0]
	}
}

func isServerPing(m wire.Message) bool { return m.IsRequest() && m.Method() == "ping" }
