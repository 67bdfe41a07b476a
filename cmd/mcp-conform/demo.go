package main

import (
	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/fixtures"
	"github.com/mcp-conform/mcp-conform/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var fault string
	var selection conformance.Config
	var reporting reportFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Check the built-in reference server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var variant fixtures.Variant
			if fault != "" {
				if variant, err = fixtures.Find(fault); err != nil {
					return err
				}
			}
			if err := reporting.prepare(cmd, map[string]string{}); err != nil {
				return err
			}
			running, err := demo.Start(variant, demo.Loopback)
			if err != nil {
				return err
			}
			defer running.Close()
			config := running.Config
			config.Only, config.Skip, config.LabelFilter = selection.Only, selection.Skip, selection.LabelFilter
			if selection.Revisions != nil {
				config.Revisions = selection.Revisions
			}
			return check(cmd, config, &reporting)
		},
	}
	cmd.Flags().StringVar(&fault, "fault", "", "give the server the fault with this `NAME`")
	addSelectionFlags(cmd, &selection)
	reporting.register(cmd)
	return cmd
}
