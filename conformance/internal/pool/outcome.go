package pool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-conform/mcp-conform/reports"
	"github.com/mcp-conform/mcp-conform/reports/render"
)

// Fails reports whether a result fails its test. As in JUnit, one that neither fails nor passes is a skip.
func Fails(result reports.Result, failOn reports.Status) bool {
	return (&reports.Report{FailOn: failOn}).Fails(result)
}

// Brief words a result on a line, safe to print.
func Brief(result reports.Result) string {
	text := fmt.Sprintf("%s at %s", result.Status, result.Revision)
	if result.Message != "" {
		text += ": " + result.Message
	}
	if result.Known {
		text += " (known: " + result.KnownReason + ")"
	} else if result.WorsenedFrom != "" {
		text += fmt.Sprintf(" (the baseline accepts only %s)", result.WorsenedFrom)
	}
	return render.Printable(text)
}

// Account words a failure whole.
func Account(result reports.Result) string {
	lines := []string{Brief(result)}
	for _, field := range [][2]string{{"Rule: ", result.Title}, {"Fix:  ", result.Fix}, {"Spec: ", result.Spec}, {"Reproduce:\n", result.Reproduce}} {
		if field[1] != "" {
			lines = append(lines, field[0]+render.Printable(field[1]))
		}
	}
	return strings.Join(lines, "\n")
}

// Objection says what is wrong with a run beyond its failing results, or is empty.
func Objection(report *reports.Report) string {
	var lines []string
	for _, entry := range report.Stale {
		why := "now passes"
		if entry.Unknown {
			why = "is no check"
		}
		lines = append(lines, render.Printable(fmt.Sprintf("line %d of the baseline is stale: %s %s; remove the entry", entry.Line, entry.ID, why)))
	}
	if verdict := report.Verdict(); verdict.ExitCode != 0 && lines == nil && !slices.ContainsFunc(report.Checks, report.Fails) {
		return "no verdict: " + verdict.Reason
	}
	return strings.Join(lines, "\n")
}
