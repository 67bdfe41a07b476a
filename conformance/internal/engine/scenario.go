package engine

import "slices"

// Scenario is work that several checks judge, such as filling the cap. It runs
// once per revision, and only if a check that Uses it applies. If it skips or is
// inconclusive, so are those checks. Its sessions are deleted when it returns.
type Scenario[V any] struct {
	Phase Phase
	// Sessions is the most that Run holds at once. An Alone scenario keeps to T.SessionBudget by itself.
	Sessions int
	// After lists checks that must end first: see T.ResultOf.
	After []string
	Run   func(t *T) V
}

// Of returns what the scenario found at t's revision. The check must name it in Uses.
func (s *Scenario[V]) Of(t *T) V { return t.job.uses.played.(*played[V]).found }

// IsUsedBy tells a scenario whether any of the checks is going to read it, so that it can leave out work that none needs.
func (t *T) IsUsedBy(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(t.job.users, id) })
}

// scenario is a Scenario of whatever type.
type scenario interface {
	newJob() (j *job, after []string)
}

// player runs a scenario and keeps what it found.
type player interface{ play(t *T) }

type played[V any] struct {
	run   func(t *T) V
	found V
}

func (p *played[V]) play(t *T) { p.found = p.run(t) }

func (s *Scenario[V]) newJob() (*job, []string) {
	p := &played[V]{run: s.Run}
	return &job{phase: s.Phase, sessions: s.Sessions, body: p.play, played: p}, s.After
}
