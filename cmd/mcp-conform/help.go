package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const groupAnnotation = "group"

// addFlags adds flags that the help lists under one title.
func addFlags(cmd *cobra.Command, title string, define func(set *pflag.FlagSet)) {
	set := newFlagGroup(title)
	cmd.Flags().SortFlags = false
	define(set)
	set.VisitAll(func(flag *pflag.Flag) { _ = set.SetAnnotation(flag.Name, groupAnnotation, []string{title}) }) // the flag exists
	cmd.Flags().AddFlagSet(set)
}

func newFlagGroup(title string) *pflag.FlagSet {
	set := pflag.NewFlagSet(title, pflag.ContinueOnError)
	set.SortFlags = false
	return set
}

// explainUsage makes the help list flags in their groups, and a bad flag point to the help.
func explainUsage(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Flags:\n{{.LocalFlags.FlagUsages", "{{groupedFlags .Flags", 1))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w%s; see `%s --help`", err, flagHint(cmd, err), cmd.CommandPath())
	})
}

func flagHint(cmd *cobra.Command, err error) string {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetFlag().Value.Type() == "duration" {
		return " (write it as in 2s or 30m)"
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		return " (the nearest is --" + nearest(unknown.GetSpecifiedName(), names) + ")"
	}
	return ""
}

func groupedFlags(flags *pflag.FlagSet) string {
	var groups []*pflag.FlagSet
	flags.VisitAll(func(flag *pflag.Flag) {
		title := "Flags"
		if titles := flag.Annotations[groupAnnotation]; titles != nil {
			title = titles[0]
		}
		i := slices.IndexFunc(groups, func(group *pflag.FlagSet) bool { return group.Name() == title })
		if i < 0 {
			i, groups = len(groups), append(groups, newFlagGroup(title))
		}
		groups[i].AddFlag(flag)
	})
	var text strings.Builder
	for _, group := range groups {
		fmt.Fprintf(&text, "%s:\n%s\n", group.Name(), group.FlagUsages())
	}
	return text.String()
}
