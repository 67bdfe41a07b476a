package metrics_test

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/metrics"
)

func ExampleRegister() {
	server, _ := reference.New(reference.Options{})
	defer server.Close()
	registry := prometheus.NewRegistry() // serve it with promhttp.HandlerFor
	metrics.Register(server, registry)

	families, _ := registry.Gather()
	for _, family := range families { // mcp_call_duration_seconds appears with the first call
		fmt.Println(family.GetName())
	}
	// Output:
	// mcp_sessions_active
	// mcp_sessions_created_total
	// mcp_sessions_ended_total
	// mcp_sessions_refused_total
	// mcp_streams_open
}
