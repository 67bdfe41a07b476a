package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/mcp-conform/mcp-conform/conformance/internal/evidence"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/internal/version"
	"github.com/mcp-conform/mcp-conform/reports"
)

// Selection says whether a check is to be reported at a revision.
type Selection func(check *Check, revision string) bool

// run is the state of one run against one target.
type run struct {
	ctx      context.Context
	cancel   context.CancelFunc
	settings Settings
	client   *wire.Client
	secrets  evidence.Secrets
	ledger   *ledger
	progress *progress
	lastID   atomic.Int64

	// server and facts are fixed once the probe is over. facts are those to check at, oldest first.
	server Server
	facts  []*Facts

	slots, sessions  *semaphore.Weighted
	phase            atomic.Int32
	liveness         singleflight.Group
	livenessTests    atomic.Int64
	lastLivenessTest sync.Once

	watchMu sync.Mutex
	watches []*watch

	mu      sync.Mutex
	profile reports.Profile
	notes   []string
	spares  map[string][]*Session
	recent  []*wire.Exchange
	stopped *blame
}

// Run probes the target and runs the selected checks. An error means that there
// is nothing to report. If ctx ends first, the report is partial.
func Run(ctx context.Context, settings Settings, catalogue []*Check, selected Selection) (*reports.Report, error) {
	started := time.Now()
	r := newRun(ctx, settings)
	defer r.cancel()
	defer r.client.CloseIdle()

	r.progress.begin(0)
	probed, err := r.probe()
	var jobs []*job
	if ctx.Err() == nil {
		if err != nil {
			return nil, errors.New(r.secrets.With(r.ledger.liveIDs()).Mask(err.Error()))
		}
		jobs = r.planForDriver(catalogue, selected)
		r.progress.begin(len(reported(jobs)))
		r.inspect(probed)
		release(probed)
		r.schedule(jobs)
	}

	report := r.report(reported(jobs))
	report.StartedAt, report.DurationMs = started.UTC().Truncate(time.Millisecond), time.Since(started).Milliseconds()
	report.Interrupted = ctx.Err() != nil
	return report, nil
}

func newRun(ctx context.Context, settings Settings) *run {
	r := &run{
		settings: settings,
		secrets:  evidence.FindSecrets(settings.Header, settings.OtherToken, settings.URL, settings.Replica),
		ledger:   newLedger(),
		progress: &progress{notify: settings.Progress},
		slots:    semaphore.NewWeighted(int64(settings.Parallel)),
		sessions: semaphore.NewWeighted(int64(settings.SessionBudget)),
		spares:   map[string][]*Session{},
	}
	r.lastID.Store(firstID())
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.client = wire.NewClient(wire.Options{
		TLS: settings.TLS, Dial: settings.Dial, Backoff: settings.Timeout / 2, OnLimit: r.stopAtLimit,
	})
	return r
}

func (r *run) start(ctx context.Context, request wire.Request) *wire.Exchange {
	const remembered = 64
	x := r.client.Start(ctx, request)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = append(slices.Delete(r.recent, 0, max(0, len(r.recent)-remembered)), x)
	return x
}

func (r *run) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func release(exchanges []*wire.Exchange) {
	for _, x := range exchanges {
		x.Release()
	}
}

func (r *run) report(jobs []*job) *reports.Report {
	secrets := r.secrets.With(r.ledger.liveIDs())
	report := &reports.Report{
		SchemaVersion: reports.SchemaVersion,
		Tool:          reports.Implementation{Name: "mcp-conform", Version: version.String()},
		Target:        reports.Target{URL: secrets.MaskURL(r.settings.URL), Revisions: []string{}},
		Profile:       r.profile,
		Cost:          reports.Cost{Requests: r.client.Requests(), Sessions: r.ledger.sessions()},
		Checks:        groupIntoProblems(jobs),
	}
	report.Summary = reports.Summarize(report.Checks)
	for _, facts := range r.facts {
		report.Target.Revisions = append(report.Target.Revisions, facts.Revision)
		if info := facts.serverInfo(); report.Target.Server == nil && info.IsObject() {
			report.Target.Server = &reports.Implementation{
				Name:    wire.Excerpt(secrets.Mask(info.Get("name").String())),
				Version: wire.Excerpt(secrets.Mask(info.Get("version").String())),
			}
		}
	}
	for _, note := range r.notes {
		report.Notes = append(report.Notes, secrets.Mask(note))
	}
	if stopped := r.stopReason(); stopped != nil {
		report.Stopped = secrets.Mask(stopped.message)
	} else if len(r.facts) > 0 && all(r.facts, func(facts *Facts) bool { return facts.broken != nil }) {
		report.Stopped = secrets.Mask(r.facts[0].broken.message)
	}
	return report
}
