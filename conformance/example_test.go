package conformance_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/reference"
)

func ExampleRun() {
	handler, err := reference.New(reference.Options{}) // your server's handler
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()
	server := httptest.NewServer(handler)
	defer server.Close()

	report, err := conformance.Run(context.Background(), conformance.Config{URL: server.URL + "/mcp", Only: []string{"delete.then-*"}})
	if err != nil {
		fmt.Println("no report:", err)
		return
	}
	for _, result := range report.Checks {
		fmt.Println(result.ID, result.Status)
	}
	fmt.Println(report.Verdict().Outcome)
	// Output:
	// delete.then-post-404 pass
	// delete.then-get-404 pass
	// passed
}

func ExampleTest() {
	_ = func(t *testing.T) { // func TestMCP(t *testing.T)
		handler, err := reference.New(reference.Options{}) // your server's handler
		if err != nil {
			t.Fatal(err)
		}
		defer handler.Close()
		server := httptest.NewServer(handler)
		defer server.Close()

		conformance.Test(t, conformance.Config{URL: server.URL + "/mcp", Baseline: "testdata/mcp-baseline.yaml"})
	}
}
