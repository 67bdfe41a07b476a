package engine

import (
	"fmt"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// Sighting is what a passive check makes of one exchange. The zero value says that it held nothing to judge.
type Sighting struct {
	status   reports.Status
	message  string
	messages []wire.Message
}

// NothingToJudge and Fine are the sightings of no breach.
var (
	NothingToJudge = Sighting{}
	Fine           = Sighting{status: reports.Pass}
)

// Breachf is a finding at the rule's level.
func Breachf(format string, args ...any) Sighting {
	return Sighting{status: reports.Fail, message: fmt.Sprintf(format, args...)}
}

// Unclearf makes the check inconclusive, unless another exchange shows a breach.
func Unclearf(format string, args ...any) Sighting {
	return Sighting{status: reports.Inconclusive, message: fmt.Sprintf(format, args...)}
}

// IsBreach reports whether the sighting is a finding.
func (s Sighting) IsBreach() bool { return s.status == reports.Fail }

// IsNothing reports whether there was nothing to judge.
func (s Sighting) IsNothing() bool { return s.status == "" }

// In names the message that the sighting speaks of.
func (s Sighting) In(message wire.Message) Sighting {
	s.messages = []wire.Message{message}
	return s
}

// watch is what a passive check has been shown so far.
type watch struct {
	job    *job
	seen   bool
	unsure *verdict
	breach *reports.Result
	cause  string
}

// inspect shows the passive checks the traffic of a T that has ended. Judging it
// now, and not at the end of the run, lets its memory go.
func (r *run) inspect(exchanges []*wire.Exchange) {
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	for _, w := range r.watches {
		for _, x := range exchanges {
			if w.breach == nil && x.Request.Revision == w.job.revision && x.Status() != 0 && !x.Throttled() {
				r.show(w, x)
			}
		}
	}
}

func (r *run) show(w *watch, x *wire.Exchange) {
	sighting := w.job.check.Inspect(x)
	w.seen = w.seen || sighting.status != ""
	switch sighting.status {
	case reports.Inconclusive:
		w.unsure = &verdict{status: reports.Inconclusive, message: sighting.message}
	case reports.Fail:
		found := verdict{
			status: w.job.check.findingStatus(), message: sighting.message,
			cited: citation{exchanges: []*wire.Exchange{x}, messages: sighting.messages},
		}
		w.breach, w.cause = new(r.resultOf(w.job, found, nil)), causeOf(w.job.check, found)
	}
}

// conclude merges what the check was shown with what its own Run found.
func (r *run) conclude(w *watch) {
	j := w.job
	switch {
	case w.breach != nil && w.breach.Status.Severity() > j.result.Status.Severity():
		j.result, j.cause = *w.breach, w.cause
	case j.result.Status != reports.Pass:
	case w.unsure != nil:
		j.result = r.resultOf(j, *w.unsure, nil)
	case !w.seen && j.check.Unseen != "":
		j.result = r.resultOf(j, r.unseen(j), nil)
	}
}

func (r *run) unseen(j *job) verdict {
	if r.settings.SlowTool.Name == "" && !j.facts.RepliesStream {
		return *skip(j.check.Unseen+": try --slow-tool", "--slow-tool")
	}
	return *skip(j.check.Unseen)
}
