package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-conform/mcp-conform/reports"
)

// kind is a result's status as it is shown, where a known finding stands apart.
// Its values are ours alone, so formats may use them as markup.
type kind string

const (
	kindFail         kind = "fail"
	kindWarn         kind = "warn"
	kindAdvice       kind = "advice"
	kindKnown        kind = "known"
	kindInconclusive kind = "inconclusive"
	kindPass         kind = "pass"
	kindSkip         kind = "skip"
)

// kinds has the most pressing first.
var kinds = []kind{kindFail, kindWarn, kindAdvice, kindKnown, kindInconclusive, kindPass, kindSkip}

func kindOf(result reports.Result) kind {
	switch {
	case result.Known && result.Status.IsFinding():
		return kindKnown
	case slices.Contains(kinds, kind(result.Status)):
		return kind(result.Status)
	default:
		return kindInconclusive
	}
}

func mostPressing(results []reports.Result) kind {
	rank := len(kinds) - 1
	for _, result := range results {
		rank = min(rank, slices.Index(kinds, kindOf(result)))
	}
	return kinds[rank]
}

// Symbol tells the kinds apart without colour.
func (k kind) Symbol() string {
	return map[kind]string{
		kindFail: "✗", kindWarn: "!", kindAdvice: "i", kindKnown: "~", kindInconclusive: "?", kindPass: "✓", kindSkip: "–",
	}[k]
}

func (k kind) isFinding() bool { return k == kindKnown || reports.Status(k).IsFinding() }

// Kind is the colour of the verdict.
func (v *view) Kind() kind {
	switch v.Verdict.Outcome {
	case reports.Passed:
		return kindPass
	case reports.Failed:
		return kindFail
	default:
		return kindInconclusive
	}
}

// tally is how many results are of one kind.
type tally struct {
	Kind  kind
	Count int
}

func (t tally) String() string { return fmt.Sprintf("%d %s", t.Count, t.Kind) }

// tallies counts the kinds that occur, passes first.
func tallies(results []reports.Result) []tally {
	count := map[kind]int{}
	for _, result := range results {
		count[kindOf(result)]++
	}
	var counted []tally
	for _, k := range []kind{kindPass, kindFail, kindWarn, kindAdvice, kindKnown, kindInconclusive, kindSkip} {
		if count[k] > 0 {
			counted = append(counted, tally{k, count[k]})
		}
	}
	return counted
}

func joinTallies(counted []tally, show func(tally) string) string {
	parts := make([]string, len(counted))
	for i, t := range counted {
		parts[i] = show(t)
	}
	return strings.Join(parts, ", ")
}
