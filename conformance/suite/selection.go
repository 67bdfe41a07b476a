package suite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/conformance/internal/engine"
)

// foreseeSelection works out, while the first spec runs, which of the others Ginkgo will run.
// PreviewSpecs would tell, but cannot be called in a suite that has begun.
func foreseeSelection(checks []conformance.Check) map[engine.Case]bool {
	config, _ := ginkgo.GinkgoConfiguration()
	current := ginkgo.CurrentSpecReport()
	outerText, outerLabels := " "+strings.Join(current.ContainerHierarchyTexts, " ")+" ", slices.Concat(current.ContainerHierarchyLabels...)
	labelsMatch := types.MustParseLabelFilter(config.LabelFilter) // Ginkgo has vetted the filters
	focus, skip := anyOf(config.FocusStrings), anyOf(config.SkipStrings)

	// The suite's own description and labels are hidden from here. A filter that rejects the
	// running spec must be about them, and is left out.
	currentText := outerText + current.LeafNodeText
	if !labelsMatch(current.Labels()) {
		labelsMatch = func([]string) bool { return true }
	}
	if focus != nil && !focus.MatchString(currentText) {
		focus = nil
	}

	selected := map[engine.Case]bool{}
	for _, check := range checks {
		for _, revision := range check.Revisions {
			spec := engine.Case{ID: check.ID, Revision: revision}
			text := outerText + specText(spec)
			selected[spec] = labelsMatch(slices.Concat(outerLabels, check.Labels(revision))) &&
				(focus == nil || focus.MatchString(text)) && (skip == nil || !skip.MatchString(text))
		}
	}
	return selected
}

func anyOf(patterns []string) *regexp.Regexp {
	if joined := strings.Join(patterns, "|"); joined != "" {
		return regexp.MustCompile(joined)
	}
	return nil
}
