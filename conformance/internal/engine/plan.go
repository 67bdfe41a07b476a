package engine

import (
	"slices"

	"github.com/mcp-conform/mcp-conform/reports"
)

// job is one check or scenario at one revision.
type job struct {
	check    *Check // nil for a scenario
	played   player // nil for a check
	revision string
	facts    *Facts
	phase    Phase
	sessions int
	body     func(t *T)
	after    map[string]*job
	uses     *job
	// users are the IDs of the checks that wait for a scenario.
	users []string
	// place is the job's position in the report, from 1. It is zero for one that only others need.
	place int
	// foregone is the verdict of a job that need not run.
	foregone *verdict

	// The rest is set by the time done is closed.
	done    chan struct{}
	verdict verdict
	result  reports.Result
	cause   string
}

func (j *job) prerequisites() []*job {
	var jobs []*job
	for _, other := range j.after {
		jobs = append(jobs, other)
	}
	if j.uses != nil {
		jobs = append(jobs, j.uses)
	}
	return jobs
}

func reported(jobs []*job) []*job {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.place == 0 })
	slices.SortFunc(jobs, func(a, b *job) int { return a.place - b.place })
	return jobs
}

type planner struct {
	run       *run
	catalogue map[string]*Check
	known     map[jobKey]*job
	// jobs come after their prerequisites.
	jobs []*job
}

type jobKey struct {
	check    *Check
	scenario scenario
	revision string
}

// plan makes a job for each selected check and revision, and for all that those depend on.
func (r *run) plan(catalogue []*Check, selected Selection) []*job {
	p := &planner{run: r, catalogue: map[string]*Check{}, known: map[jobKey]*job{}}
	for _, check := range catalogue {
		p.catalogue[check.ID] = check
	}
	place := 0
	for _, check := range catalogue {
		for _, revision := range r.revisionsOf(check) {
			if !selected(check, revision) {
				continue
			}
			j := p.checkJob(check, revision)
			place++
			j.place = place
			if check.Inspect != nil && j.foregone == nil {
				r.watches = append(r.watches, &watch{job: j})
			}
		}
	}
	return p.jobs
}

// revisionsOf gives the revisions at which a check is reported. One that applies
// to none of the run's is reported as skipped, at its own newest.
func (r *run) revisionsOf(check *Check) []string {
	revisions := slices.DeleteFunc(slices.Clone(check.Revisions), func(revision string) bool { return r.factsAt(revision) == nil })
	if len(revisions) == 0 {
		return check.Revisions[len(check.Revisions)-1:]
	}
	if check.Once {
		return revisions[len(revisions)-1:]
	}
	return revisions
}

func (r *run) factsAt(revision string) *Facts {
	for _, facts := range r.facts {
		if facts.Revision == revision {
			return facts
		}
	}
	return nil
}

func (p *planner) checkJob(check *Check, revision string) *job {
	key := jobKey{check: check, revision: revision}
	if j, planned := p.known[key]; planned {
		return j
	}
	j := &job{check: check, revision: revision, facts: p.run.factsAt(revision), phase: check.Phase, sessions: check.sessionsHeld(), body: check.Run}
	if j.foregone = p.run.foregone(j); j.foregone != nil {
		j.phase = Together
		return p.add(key, j, nil)
	}
	if check.Uses != nil {
		j.uses = p.scenarioJob(check.Uses, revision)
		j.uses.users = append(j.uses.users, check.ID)
	}
	return p.add(key, j, check.After)
}

func (p *planner) scenarioJob(s scenario, revision string) *job {
	key := jobKey{scenario: s, revision: revision}
	if j, planned := p.known[key]; planned {
		return j
	}
	j, after := s.newJob()
	j.revision, j.facts = revision, p.run.factsAt(revision)
	return p.add(key, j, after)
}

func (p *planner) add(key jobKey, j *job, after []string) *job {
	j.phase = p.run.settlePhase(j.phase)
	j.done, j.after = make(chan struct{}), map[string]*job{}
	for _, id := range after {
		check, revision := p.catalogue[id], j.revision
		if revisions := p.run.revisionsOf(check); !slices.Contains(revisions, revision) {
			revision = revisions[len(revisions)-1]
		}
		j.after[id] = p.checkJob(check, revision)
	}
	for _, earlier := range j.prerequisites() {
		j.phase = max(j.phase, earlier.phase)
	}
	p.known[key], p.jobs = j, append(p.jobs, j)
	return j
}

func (r *run) settlePhase(phase Phase) Phase {
	switch {
	case phase != AloneIfPushing:
		return phase
	case r.settings.PushTool.Name != "":
		return Alone
	default:
		return Together
	}
}

// foregone returns the verdict of a check that cannot run, or nil.
func (r *run) foregone(j *job) *verdict {
	if j.facts == nil {
		return r.outOfRevision(j.revision)
	}
	if unmet := r.unmetNeeds(j.check, j.facts); unmet != nil {
		return unmet
	}
	if j.facts.broken != nil {
		return j.facts.broken.verdictFor(j.check)
	}
	if old := r.server.Handshake; j.check.Group() == "dual" && old != nil && old.broken != nil {
		return old.broken.verdictFor(j.check) // these checks need both eras to work
	}
	return nil
}

func (r *run) outOfRevision(revision string) *verdict {
	switch {
	case revision == July2026 && r.server.Modern == nil:
		return skip("the server does not speak " + July2026)
	case revision != July2026 && r.server.Handshake == nil:
		return skip("the server speaks only " + July2026 + ", which has no handshake")
	case r.settings.AllRevisions || revision != July2026 && revision > r.server.Handshake.Revision:
		return skip("the server does not speak " + revision)
	default:
		return skip("applies to revision "+revision+": needs --revision "+revision, "--revision")
	}
}
