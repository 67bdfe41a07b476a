// Package suite is the checks as Ginkgo specs: what the mcp-conform command runs,
// and what Register adds to a Ginkgo suite of your own.
package suite

import (
	"context"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/conformance/internal/checks"
	"github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/pool"
	"github.com/mcp-conform/mcp-conform/reports"
	"github.com/mcp-conform/mcp-conform/reports/render"
)

// The names of the report entries. Each spec that ran its check has a ResultEntry, whose value is
// a reports.Result. The last spec that ran has a ReportEntry too, whose value is a *reports.Report.
const (
	ResultEntry = "mcp-conform result"
	ReportEntry = "mcp-conform report"
)

// Register adds a container with a spec for each check and revision, labelled with
// its level, group, revision and needs. Call it at the top level, or in a container
// that is not Ordered.
//
// target is called once, when the first of these specs runs. It may start the
// server and stop it with DeferCleanup; a BeforeEach may not, since the server must outlast
// the specs. The selected checks run at once in the background, and each spec waits for its own.
//
// A spec fails on a finding at or above Config.FailOn that Config.Baseline does not
// accept. Any other finding makes it a skip, with the reason. The last spec also fails
// on a stale baseline entry, and on a run with no verdict.
func Register(target func() conformance.Config) bool {
	every, _ := conformance.Config{Require: conformance.Features()}.Selected() // a valid selection
	return (&container{ctx: context.Background(), checks: every, target: target}).register()
}

// container is the one root of the specs. Ginkgo gives an Ordered container to a single
// process, so that ginkgo -p starts one pool and the session budget holds.
type container struct {
	ctx    context.Context
	checks []conformance.Check
	target func() conformance.Config

	// The rest is set when the first spec runs.
	selected map[engine.Case]bool
	failOn   reports.Status
	pool     *pool.Pool
}

const containerText = "MCP conformance"

func specText(c engine.Case) string { return c.ID + " at " + c.Revision }

func (c *container) register() bool {
	return ginkgo.Describe(containerText, ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		ginkgo.BeforeAll(c.start)
		ginkgo.AfterAll(c.conclude)
		left := 0
		for _, check := range lateLast(c.checks) {
			for _, revision := range check.Revisions {
				left++
				spec := engine.Case{ID: check.ID, Revision: revision}
				ginkgo.It(specText(spec), ginkgo.Label(check.Labels(revision)...), func(ctx ginkgo.SpecContext) { c.await(ctx, spec) })
			}
		}
		ginkgo.ReportAfterEach(func(spec ginkgo.SpecReport) {
			// Ginkgo leaves AfterAll out under --fail-fast, and after an interrupt between two specs.
			if left--; left == 0 {
				c.stop()
			}
			// And a skipped spec stays skipped when AfterAll fails.
			if spec.State == types.SpecStateSkipped && len(spec.AdditionalFailures) > 0 {
				ginkgo.Fail(spec.AdditionalFailures[0].Failure.Message)
			}
		})
	})
}

// lateLast moves the checks that only the end of the run settles behind the others.
// Ginkgo takes specs in turn, and can then get through the others while the run goes on.
func lateLast(selected []conformance.Check) []conformance.Check {
	late := map[string]int{}
	for _, check := range checks.All() {
		if check.Inspect != nil || check.Phase == engine.Last {
			late[check.ID] = 1
		}
	}
	return slices.SortedStableFunc(slices.Values(selected), func(a, b conformance.Check) int { return late[a.ID] - late[b.ID] })
}

func (c *container) start(ctx ginkgo.SpecContext) {
	config := c.target()
	c.failOn, c.selected = config.FailOn, foreseeSelection(c.checks)
	c.pool = pool.Start(c.ctx, func(ctx context.Context, collect func(reports.Progress)) (*reports.Report, error) {
		shown := config.Progress
		config.Progress = func(state reports.Progress) {
			if collect(state); shown != nil {
				shown(state)
			}
		}
		return conformance.Run(ctx, config)
	}, func(spec engine.Case) bool { return c.selected[spec] })
	defer context.AfterFunc(ctx, c.pool.Interrupt)()
	if err := c.pool.Probed(); err != nil {
		ginkgo.Fail(render.Printable(err.Error()))
	}
}

func (c *container) await(ctx ginkgo.SpecContext, spec engine.Case) {
	if !c.selected[spec] {
		ginkgo.Fail("the filter selects this spec through the suite's own description or labels: filter on those of the spec or its containers")
	}
	defer context.AfterFunc(ctx, c.pool.Interrupt)()
	result, planned := c.pool.Result(spec)
	if !planned {
		ginkgo.Skip("the run leaves out this check at this revision")
	}
	ginkgo.AddReportEntry(ResultEntry, result, ginkgo.ReportEntryVisibilityNever)
	switch {
	case pool.Fails(result, c.failOn):
		ginkgo.Fail(pool.Account(result))
	case result.Status != reports.Pass:
		ginkgo.Skip(pool.Brief(result))
	}
}

func (c *container) conclude(ctx ginkgo.SpecContext) {
	if c.pool == nil {
		return // target has failed
	}
	if ginkgo.CurrentSpecReport().State.Is(types.SpecStateInterrupted | types.SpecStateAborted | types.SpecStateTimedout) {
		c.pool.Interrupt()
	}
	defer context.AfterFunc(ctx, c.pool.Interrupt)()
	report, err := c.pool.Report()
	if err != nil {
		return // start has failed with it
	}
	ginkgo.AddReportEntry(ReportEntry, report, ginkgo.ReportEntryVisibilityNever)
	if objection := pool.Objection(report); objection != "" {
		ginkgo.Fail(objection)
	}
}

// stop returns once the run has ended, and its sessions are deleted.
func (c *container) stop() {
	if c.pool != nil {
		c.pool.Interrupt()
		_, _ = c.pool.Report() // whoever needs them asks again
	}
}
