package reference_test

import (
	"context"
	"log"

	"github.com/mcp-conform/mcp-conform/reference"
)

type Sum struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

func add(_ context.Context, _ *reference.Call, in Sum) (float64, error) { return in.A + in.B, nil }

// A complete server, at http://127.0.0.1:8080/mcp.
func Example() {
	server, err := reference.New(reference.Options{Name: "calculator", Version: "1.0.0"})
	if err != nil {
		log.Fatal(err)
	}
	reference.AddTool(server, reference.Tool{Name: "add", Description: "Adds two numbers."}, add)
	log.Fatal(server.ListenAndServe(context.Background(), "127.0.0.1:8080"))
}
