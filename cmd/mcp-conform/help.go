package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const groupAnnotation = "group"

// addFlags adds flags that the help lists under one title.
func addFlags(cmd *cobra.Command, title string, define func(set *pflag.FlagSet)) {
	set := pflag.NewFlagSet(title, pflag.ContinueOnError)
	set.SortFlags, cmd.Flags().SortFlags = false, false
	define(set)
	set.VisitAll(func(flag *pflag.Flag) { _ = set.SetAnnotation(flag.Name, groupAnnotation, []string{title}) }) // the flag exists
	cmd.Flags().AddFlagSet(set)
}
