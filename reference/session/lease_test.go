package session_test

import (
	"context"
	"errors"
	"testing"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

func TestACancelledLeaseWritesUntilItsSessionEnds(t *testing.T) {
	sessions, err := session.NewManager(session.Config{Policy: session.Policy{MaxSessions: 1, Evict: true}})
	if err != nil {
		t.Fatal(err)
	}
	defer sessions.Close()
	record, _ := sessions.Create(t.Context(), session.Record{})
	lease, err := sessions.Hold(t.Context(), record.ID, "", session.Quota{})
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Release()

	lease.Cancel(nil)
	if cause := context.Cause(lease.Context()); !errors.Is(cause, context.Canceled) {
		t.Errorf("the context's cause is %v", cause)
	}
	if _, err := sessions.Create(t.Context(), session.Record{}); !errors.Is(err, session.ErrFull) {
		t.Errorf("the session should still be busy, but a create at the cap got %v", err)
	}
	if _, _, err := lease.Append(session.Entry{}); err != nil {
		t.Errorf("append after Cancel: %v", err)
	}
	if _, err := sessions.Terminate(t.Context(), record.ID); err != nil {
		t.Fatal(err)
	}
	if _, _, err := lease.Append(session.Entry{}); !errors.Is(err, session.ErrNotFound) {
		t.Errorf("append after the session's end got %v, want ErrNotFound", err)
	}
}
