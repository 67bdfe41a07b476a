package session_test

import (
	"context"
	"fmt"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

func ExampleManager() {
	ctx := context.Background()
	sessions, _ := session.NewManager(session.Config{
		Policy: session.Policy{MaxSessions: 1, Evict: true},
		OnEnd:  func(e session.Ended) { fmt.Println("ended:", e.Reason) },
	})
	defer sessions.Close()

	record, _ := sessions.Create(ctx, session.Record{})
	lease, _ := sessions.Hold(ctx, record.ID, "", session.Quota{})
	defer lease.Release()
	_, err := sessions.Create(ctx, session.Record{})
	fmt.Println("a busy session is not evicted:", err)

	_, _ = sessions.Terminate(ctx, record.ID)
	fmt.Println("its request is cancelled:", context.Cause(lease.Context()))
	// Output:
	// a busy session is not evicted: too many sessions
	// ended: deleted
	// its request is cancelled: session not found
}
