package reports

import (
	"cmp"
	"slices"
)

// Problem is the findings that have one cause, and so one fix.
type Problem struct {
	// Findings is never empty. New ones come before known ones, then the gravest first.
	Findings []Result
}

// Lead is the finding that speaks for the problem.
func (p Problem) Lead() Result { return p.Findings[0] }

// Known reports whether the baseline accepts every finding of the problem.
func (p Problem) Known() bool { return p.Lead().Known }

// Problems groups the findings: those that name the same Problem, and those of
// one check at several revisions, are one. New problems come before known ones,
// then the gravest first, then in the order of the checks.
func (r *Report) Problems() []Problem {
	findings := slices.DeleteFunc(slices.Clone(r.Checks), func(result Result) bool { return !result.Status.IsFinding() })
	sets := causes{}
	for _, finding := range findings {
		sets.join(finding.ID, cmp.Or(finding.Problem, finding.ID))
	}
	var problems []Problem
	position := map[string]int{}
	for _, finding := range findings {
		cause := sets.root(finding.ID)
		if _, seen := position[cause]; !seen {
			position[cause] = len(problems)
			problems = append(problems, Problem{})
		}
		problem := &problems[position[cause]]
		problem.Findings = append(problem.Findings, finding)
	}
	for _, problem := range problems {
		slices.SortStableFunc(problem.Findings, func(a, b Result) int {
			return cmp.Or(byUrgency(a, b), trueFirst(a.ID == a.Problem, b.ID == b.Problem))
		})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return byUrgency(a.Lead(), b.Lead()) })
	return problems
}

func byUrgency(a, b Result) int {
	return cmp.Or(trueFirst(!a.Known, !b.Known), b.Status.Severity()-a.Status.Severity())
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// causes is a union-find over check IDs. A check may share its cause with one
// check at one revision and with another at the next, which links all three.
type causes map[string]string

func (c causes) join(a, b string) {
	if a, b = c.root(a), c.root(b); a != b {
		c[a] = b
	}
}

func (c causes) root(id string) string {
	parent, linked := c[id]
	if !linked {
		return id
	}
	c[id] = c.root(parent)
	return c[id]
}
