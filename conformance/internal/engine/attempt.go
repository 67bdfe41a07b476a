package engine

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// attempt is one try of a job.
type attempt struct {
	verdict verdict
	// exchanges are all that the try made; shown are those that belong in its evidence.
	exchanges, shown []*wire.Exchange
}

// perform runs a job, a second time where the first leaves a doubt, and then frees what it had reserved.
func (r *run) perform(j *job, free func()) {
	defer close(j.done)
	started := time.Now()
	try := r.try(j)
	switch lost := try.lostSession(j); {
	case lost != nil:
		// The suite's other sessions may have evicted it, or slowed it past its TTL.
		if j.phase == Together {
			free()
			free = r.reserve(r.settings.SessionBudget)
		}
		try = r.tryAgain(j, try)
		r.excuseExpiry(j, &try)
	case try.isDoubtful():
		try = r.tryAgain(j, try)
	}
	free()
	try.excuseSlowTool(j)

	j.verdict = try.verdict
	if j.check == nil {
		return // its checks still read its exchanges
	}
	j.result, j.cause = r.resultOf(j, try.verdict, try.shown), causeOf(j.check, try.verdict)
	j.result.DurationMs = time.Since(started).Milliseconds()
	j.verdict.cited = citation{}
	release(try.exchanges)
	if watched := j.check.Inspect != nil && j.foregone == nil; j.place > 0 && !watched {
		r.progress.finished(j.result)
	}
}

func (r *run) tryAgain(j *job, first attempt) attempt {
	release(first.exchanges)
	return r.try(j)
}

func (r *run) try(j *job) attempt {
	switch {
	case j.foregone != nil:
		return attempt{verdict: *j.foregone}
	case j.uses != nil && j.uses.verdict.status != reports.Pass && r.ctx.Err() == nil:
		return attempt{verdict: j.uses.verdict}
	case j.uses != nil && j.uses.verdict.status != reports.Pass, j.uses == nil && r.ctx.Err() != nil:
		return attempt{verdict: r.cutShort(j)}
	}

	t := r.newT(j, j.facts)
	_ = t.protect(func() { j.body(t) }) // the verdict is in t
	// A dead server fails every check. Only the one about that is to say so.
	sent := j.uses == nil || len(t.exchanges()) > 0
	// A scenario has no finding of its own, and its checks may send nothing.
	shutOut := j.check == nil && slices.ContainsFunc(t.exchanges(), isShutOut)
	if status := t.verdict.status; shutOut || sent && (status.IsFinding() || status == reports.Inconclusive) {
		r.confirmAlive()
	}
	cancelled := r.ctx.Err() != nil
	try := attempt{exchanges: t.cleanUp()}
	try.verdict = t.verdict
	try.shown = slices.DeleteFunc(slices.Clone(try.exchanges), func(x *wire.Exchange) bool { return t.superseded[x] })

	// What a finished scenario saw stands, even if the run has ended since.
	if cancelled && (j.uses == nil || len(try.exchanges) > 0) {
		return attempt{verdict: r.cutShort(j), exchanges: try.exchanges}
	}
	r.inspect(try.exchanges)
	try.excuseThrottling()
	return try
}

// isDoubtful reports whether a finding may be down to a slow moment, a flaky network or a gateway's hiccup.
func (a attempt) isDoubtful() bool {
	return a.verdict.status.IsFinding() && len(a.exchanges) > 0 && (a.verdict.unconfirmed || slices.ContainsFunc(a.exchanges, IsLost))
}

func (a *attempt) excuseThrottling() {
	suspects := slices.Concat(a.exchanges, a.verdict.cited.exchanges)
	if i := slices.IndexFunc(suspects, (*wire.Exchange).Throttled); i >= 0 && a.verdict.status != reports.Pass {
		a.verdict = verdict{status: reports.Inconclusive, message: fmt.Sprintf(
			"the server is rate-limited or full: %s kept getting %v; try a lower --parallel or --session-budget",
			suspects[i].Request.Label(), suspects[i])}
	}
}

// lostSession returns the 404 that one of the check's own sessions got without
// having been deleted, if the check did not pass. A server may end a session at any time.
func (a attempt) lostSession(j *job) *wire.Exchange {
	if j.check == nil || j.check.Phase != Together && j.phase != Together || a.verdict.status == reports.Pass || a.verdict.status == reports.Skip {
		return nil
	}
	live := map[string]bool{}
	for _, x := range slices.SortedFunc(slices.Values(a.exchanges), wire.ByStart) {
		switch id := x.Request.SessionID(); {
		case x.Request.RPCMethod() == "initialize" && x.IssuedID() != "":
			live[x.IssuedID()] = true
		case live[id] && x.Status() == http.StatusNotFound:
			return x
		case x.Request.Method == http.MethodDelete:
			live[id] = false
		}
	}
	return nil
}

// excuseExpiry withdraws a finding whose session was lost at an age that the stated TTL explains.
func (r *run) excuseExpiry(j *job, a *attempt) {
	lost := a.lostSession(j)
	if lost == nil || r.settings.TTL == 0 || j.check.Needs&NeedsTTL != 0 {
		return
	}
	if age := lost.AnsweredAt().Sub(lost.Request.Trail.Exchanges()[0].StartedAt()); age >= r.settings.TTL {
		a.verdict = verdict{status: reports.Inconclusive, message: fmt.Sprintf(
			"the session ended after %v, before the check did, as the stated TTL of %v allows", age.Round(time.Millisecond), r.settings.TTL)}
	}
}

// excuseSlowTool withdraws what a check made of a session's end, where the probe saw that no session lasts through the slow tool.
func (a *attempt) excuseSlowTool(j *job) {
	if j.check == nil || j.foregone != nil || j.check.Needs&NeedsSlowTool == 0 || !j.facts.Slow.OutlivesSession {
		return
	}
	if blocked := a.verdict.blockedBy != "" && !j.facts.Slow.Response.Exists(); blocked || a.lostSession(j) != nil {
		a.verdict = verdict{status: reports.Inconclusive, message: "sessions end before the slow tool does: make it quicker than the server's TTL"}
	}
}
