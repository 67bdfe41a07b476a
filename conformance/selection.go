package conformance

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/mcp-conform/mcp-conform/conformance/internal/checks"
	"github.com/mcp-conform/mcp-conform/conformance/internal/engine"
)

// selection returns every check that the run may need, and which of them it reports.
func (c Config) selection() ([]*engine.Check, engine.Selection, error) {
	catalogue := checks.All()
	only, skip := splitList(c.Only), splitList(c.Skip)
	for flag, patterns := range map[string][]string{"--only": only, "--skip": skip} {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(catalogue, func(check *engine.Check) bool { return matches(check, pattern) }) {
				return nil, nil, fmt.Errorf("%s %q matches no check: see the IDs and groups in `mcp-conform list`", flag, pattern)
			}
		}
	}
	labelsMatch, err := types.ParseLabelFilter(c.LabelFilter)
	if err != nil {
		return nil, nil, fmt.Errorf("--label-filter %q is no valid query: write one such as 'MUST && !ttl'", c.LabelFilter)
	}
	required, err := requirements(splitList(c.Require))
	if err != nil {
		return nil, nil, err
	}

	selected := func(check *engine.Check, revision string) bool {
		return slices.Contains(required, check) ||
			(len(only) == 0 || matches(check, only...)) && !matches(check, skip...) && labelsMatch(describe(check).Labels(revision))
	}
	catalogue = append(catalogue, required...)
	if !slices.ContainsFunc(catalogue, func(check *engine.Check) bool { return selectedAnywhere(check, selected) }) {
		return nil, nil, errors.New("--only, --skip and --label-filter leave no check to run")
	}
	return catalogue, selected, nil
}

func selectedAnywhere(check *engine.Check, selected engine.Selection) bool {
	return slices.ContainsFunc(check.Revisions, func(revision string) bool { return selected(check, revision) })
}

func matches(check *engine.Check, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, check.ID) // a bad pattern matches nothing
		return matched || pattern == check.Group()
	})
}

func requirements(features []string) ([]*engine.Check, error) {
	for _, feature := range features {
		if !slices.Contains(Features(), feature) {
			return nil, fmt.Errorf("--require %q is no feature: use any of %s", feature, strings.Join(Features(), ", "))
		}
	}
	return checks.Requiring(features), nil
}
