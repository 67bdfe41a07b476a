// Package engine probes a server and runs checks against it. A check is a Check
// value whose Run drives the server through a T and its Sessions.
package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// The revisions of the protocol. The last is the modern era; the others open with a handshake.
const (
	March2025    = "2025-03-26"
	June2025     = "2025-06-18"
	November2025 = "2025-11-25"
	July2026     = "2026-07-28"
)

// The usual sets of revisions, oldest first.
var (
	Handshake    = []string{March2025, June2025, November2025}
	Modern       = []string{July2026}
	AllRevisions = slices.Concat(Handshake, Modern)
)

// The levels of a rule.
const (
	Must     = reports.Must
	Should   = reports.Should
	Practice = reports.Practice
)

// Phase is when in a run a check or scenario takes place.
type Phase int

const (
	// Together runs beside others, within the session budget.
	Together Phase = iota
	// Alone runs afterwards, while the suite holds no other session and sends nothing else.
	Alone
	// Last runs when all else is done.
	Last
	// AloneIfPushing is Alone if a pushing tool is named, since its call may notify every session, and else Together.
	AloneIfPushing
)

// Check is one rule and the way to test it.
type Check struct {
	ID        string
	Level     reports.Level
	Revisions []string
	Needs     Needs
	// Title is the rule in one line.
	Title string
	// Method is what the check sends and wants, Why what a breach does to clients,
	// Legal the variations that pass, and Fix the usual cause and its cure.
	Method, Why, Legal, Fix string
	// Spec is a section such as "basic/transports#session-management", or a whole
	// URL. NovemberSpec and ModernSpec are the section at those revisions, where that differs.
	Spec, NovemberSpec, ModernSpec string
	// Cause names a fault that trips several checks. Findings with the same Cause,
	// and the same HTTP status on their decisive exchange, are shown as one problem.
	Cause string

	Phase Phase
	// Sessions is the most that Run holds at once. Zero means one, or none with Uses.
	Sessions int
	// After lists checks that must end first, selected or not: see T.ResultOf.
	After []string
	// Uses is a scenario that must end first.
	Uses scenario
	// Lengthy starts a check of many steps early, so that it does not hold up the end of the run.
	Lengthy bool
	// Once runs the check at the newest of the run's revisions only.
	Once bool

	// Run passes unless it says otherwise through t.
	Run func(t *T)
	// Inspect makes the check passive: it is shown every exchange made at its
	// revision. Run then only makes traffic, for when the check is selected alone.
	Inspect func(x *wire.Exchange) Sighting
	// Unseen is the reason for the skip when Inspect never had anything to judge.
	Unseen string
}

// Group is the part of the ID before the dot.
func (c *Check) Group() string {
	group, _, _ := strings.Cut(c.ID, ".")
	return group
}

// SpecURL links to the rule's source at a revision. It is empty where the specification is silent.
func (c *Check) SpecURL(revision string) string {
	section := cmp.Or(map[string]string{November2025: c.NovemberSpec, July2026: c.ModernSpec}[revision], c.Spec)
	if section == "" || strings.HasPrefix(section, "https://") {
		return section
	}
	return "https://modelcontextprotocol.io/specification/" + revision + "/" + section
}

func (c *Check) sessionsHeld() int {
	if c.Sessions == 0 && c.Uses == nil {
		return 1
	}
	return c.Sessions
}

// findingStatus is what a breach of the rule amounts to.
func (c *Check) findingStatus() reports.Status {
	switch c.Level {
	case Must:
		return reports.Fail
	case Should:
		return reports.Warn
	default:
		return reports.Advice
	}
}
