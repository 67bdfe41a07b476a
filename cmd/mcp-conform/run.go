package main

import (
	"cmp"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/reports/render"
)

func newRunCommand() *cobra.Command {
	var flags runFlags
	var reporting reportFlags
	cmd := &cobra.Command{
		Use:   "run URL",
		Short: "Check a server",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.config.Token = cmp.Or(flags.config.Token, os.Getenv("MCP_CONFORM_TOKEN"))
			flags.config.OtherToken = cmp.Or(flags.config.OtherToken, os.Getenv("MCP_CONFORM_OTHER_TOKEN"))
			config, err := flags.configFor(args[0])
			if err != nil {
				return err
			}
			if err := reporting.prepare(cmd, map[string]string{}); err != nil {
				return err
			}
			return check(cmd, config, &reporting)
		},
	}
	flags.register(cmd)
	reporting.register(cmd)
	return cmd
}

func check(cmd *cobra.Command, config conformance.Config, reporting *reportFlags) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	progress := render.StartProgress(cmd.ErrOrStderr())
	config.Progress = progress.Update
	report, err := conformance.Run(ctx, config)
	progress.Stop()
	if err != nil {
		return err
	}
	return reporting.publish(report)
}
