package main

import (
	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var fault faultFlag
	var selection conformance.Config
	var reporting reportFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Check the built-in reference server",
		Long: `Check the built-in reference server: two instances on loopback, with a short TTL,
a small cap, two users and its tools named. With --fault, see what a finding looks like.`,
		Example: `  mcp-conform demo
  mcp-conform demo --fault delete.then-post-404 --html report.html`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := reporting.prepare(cmd, map[string]string{}); err != nil {
				return err
			}
			running, err := demo.Start(fault.Variant, demo.Loopback)
			if err != nil {
				return err
			}
			defer running.Close()
			config := running.Config
			config.Only, config.Skip, config.LabelFilter = selection.Only, selection.Skip, selection.LabelFilter
			config.Long = config.Long || selection.Long
			if selection.Revisions != nil {
				config.Revisions = selection.Revisions
			}
			return check(cmd, config, &reporting)
		},
	}
	fault.register(cmd)
	cmd.Flags().BoolVar(&selection.Long, "long", false, longUsage)
	addSelectionFlags(cmd, &selection)
	addRevisionFlag(cmd, &selection)
	reporting.register(cmd)
	return cmd
}
