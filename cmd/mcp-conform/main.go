// Command mcp-conform checks how an MCP server handles sessions, streams and HTTP.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "mcp-conform", SilenceUsage: true}
	root.AddCommand(newServeCommand())
	if root.Execute() != nil {
		os.Exit(2)
	}
}
