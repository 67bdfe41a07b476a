package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/conformance"
)

// completeFlag offers words for a flag's value, also after a comma. A word may have a description after a tab.
func completeFlag(cmd *cobra.Command, name string, words func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(name, completeWith(words)) // the flag exists
}

func completeWith(words func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range words() {
			if strings.HasPrefix(earlier+word, typed) {
				offers = append(offers, earlier+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func describedIDs(checks []conformance.Check) (words []string) {
	for _, check := range checks {
		words = append(words, cobra.CompletionWithDesc(check.ID, check.Title))
	}
	return words
}

func groupsAndIDs() []string {
	checks := conformance.Checks()
	var groups []string
	for _, check := range checks {
		groups = append(groups, check.Group())
	}
	return append(slices.Compact(groups), describedIDs(checks)...)
}

func revisions() (dates []string) {
	for _, check := range everyCheck() {
		dates = append(dates, check.Revisions...)
	}
	slices.Sort(dates)
	return slices.Compact(dates)
}
