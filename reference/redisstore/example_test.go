package redisstore_test

import (
	"context"
	"log"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/redisstore"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Every process that runs this is a replica of the others.
func ExampleOpen() {
	ctx := context.Background()
	shared, err := redisstore.Open(ctx, redisstore.Options{URL: "redis://127.0.0.1:6379", Policy: session.DefaultPolicy()})
	if err != nil {
		log.Fatal(err)
	}
	defer shared.Close()

	server, err := reference.New(reference.Options{Name: "notes", Backend: shared.Backend()})
	if err == nil {
		err = server.ListenAndServe(ctx, "127.0.0.1:8080")
	}
	log.Print(err)
}
