package conformance

import (
	"context"

	"github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/reports"
)

// Run checks a server, and deletes the sessions that it opened. It may be called
// many times, and from many goroutines.
//
// Findings are in the report. An error means that there is no report: the Config
// is invalid, or the URL leads to no MCP endpoint that admits the suite. If ctx
// ends first, the report is partial and marked as interrupted.
func Run(ctx context.Context, config Config) (*reports.Report, error) {
	settings, err := config.settings()
	if err != nil {
		return nil, err
	}
	catalogue, selected, err := config.selection()
	if err != nil {
		return nil, err
	}
	return engine.Run(ctx, settings, catalogue, selected)
}
