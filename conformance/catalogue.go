package conformance

import (
	"slices"

	"github.com/mcp-conform/mcp-conform/conformance/internal/checks"
	"github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/reports"
)

// Check describes one check.
type Check struct {
	ID    string        `json:"id"`
	Level reports.Level `json:"level"`
	// Revisions are those that the rule holds in, oldest first.
	Revisions []string `json:"revisions"`
	// Needs are what the server must have, or the user supply, for the check to run.
	Needs []string `json:"needs"`
	// Flags are those that supply the needs.
	Flags []string `json:"flags,omitempty"`
	// Title is the rule in one line.
	Title string `json:"title"`
	// Method is what the check sends and wants.
	Method string `json:"method"`
	// Why is what a breach does to clients.
	Why string `json:"why"`
	// Legal gives the variations that pass.
	Legal string `json:"legal"`
	// Fix is the usual cause and its cure.
	Fix string `json:"fix"`
	// Spec links to the rule at the newest of the revisions. It is empty where the specification is silent.
	Spec string `json:"spec,omitempty"`
}

// Checks describes every check of the catalogue, in the order of a report.
func Checks() []Check { return describeAll(checks.All()) }

// IDs lists every ID that a report or a baseline can hold: those of Checks, and those for Features.
func IDs() (ids []string) {
	for _, check := range slices.Concat(checks.All(), checks.Requiring(Features())) {
		ids = append(ids, check.ID)
	}
	return ids
}

// Features lists what Config.Require takes. Each is reported under the ID "require." and its name.
func Features() []string { return checks.Features() }

// Selected describes the checks that the Config selects at one revision or more, those for Require included.
func (c Config) Selected() ([]Check, error) {
	catalogue, selected, err := c.selection()
	if err != nil {
		return nil, err
	}
	return describeAll(slices.DeleteFunc(catalogue, func(check *engine.Check) bool { return !selectedAnywhere(check, selected) })), nil
}

// Group is the part of the ID before the dot.
func (c Check) Group() string { return reports.Result{ID: c.ID}.Group() }

// Labels are what a label filter sees of the check at a revision: its level, group, revision and needs.
func (c Check) Labels(revision string) []string {
	return slices.Concat([]string{string(c.Level), c.Group(), revision}, c.Needs)
}

func describeAll(catalogue []*engine.Check) []Check {
	described := make([]Check, len(catalogue))
	for i, check := range catalogue {
		described[i] = describe(check)
	}
	return described
}

func describe(check *engine.Check) Check {
	return Check{
		ID: check.ID, Level: check.Level, Revisions: slices.Clone(check.Revisions),
		Needs: check.Needs.Names(), Flags: check.Needs.Flags(),
		Title: check.Title, Method: check.Method, Why: check.Why, Legal: check.Legal, Fix: check.Fix,
		Spec: check.SpecURL(check.Revisions[len(check.Revisions)-1]),
	}
}
