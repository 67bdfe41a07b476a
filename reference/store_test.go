package reference_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// table is a session.Registry that a test can edit, or take down.
type table struct {
	ids  sync.Map
	down atomic.Bool
}

func (r *table) err(id string) error {
	if r.down.Load() {
		return errors.New("row " + id + ": connection refused")
	}
	return nil
}

func (r *table) Create(_ context.Context, id string) error {
	if r.err(id) == nil {
		r.ids.Store(id, true)
	}
	return r.err(id)
}

func (r *table) Has(_ context.Context, id string) (bool, error) {
	_, has := r.ids.Load(id)
	return has && r.err(id) == nil, r.err(id)
}

func (r *table) Delete(_ context.Context, id string) error {
	r.ids.Delete(id)
	return nil
}

func (r *table) count() (n int) {
	for range r.ids.Range {
		n++
	}
	return n
}

func TestCustomStore(t *testing.T) {
	on := func(t *testing.T, store session.Store) *host {
		return start(t, reference.Options{Backend: session.Backend{Store: store}})
	}
	bubble(t, "a registry that loses an ID ends the session at its next request", func(t *testing.T) {
		registry := new(table)
		h := on(t, session.Adapt(registry, session.Policy{}))
		c := h.open()
		registry.ids.Delete(c.id)
		c.wantGone()
		h.wantEndings(session.Revoked)
		equal(t, h.active(), 0)
	})
	for name, forgetful := range map[string]func() (session.Store, func(id string)){
		"a registry": func() (session.Store, func(string)) {
			registry := new(table)
			return session.Adapt(registry, session.Policy{}), func(id string) { registry.ids.Delete(id) }
		},
		"a store": func() (session.Store, func(string)) {
			store := session.NewMemoryStore(session.Policy{})
			return store, func(id string) { _, _ = store.Delete(context.Background(), id) }
		},
	} {
		bubble(t, name+" that loses a busy session ends its calls and streams unprompted", func(t *testing.T) {
			store, forget := forgetful()
			h := on(t, store)
			cancelled := addStuck(h)
			c := h.open()
			stream := c.get()
			c.call("stuck", "{}")
			forget(c.id)
			pass(2 * time.Second)
			stream.wantOpen(false)
			equal(t, isClosed(cancelled), true)
			c.wantGone()
			pass(time.Minute)
			h.wantEndings(session.Revoked)
		})
	}
	bubble(t, "a registry does not drift on expiry, eviction or refusal", func(t *testing.T) {
		registry := new(table)
		h := on(t, session.Adapt(registry, session.Policy{TTL: time.Minute, MaxSessions: 1, Evict: true}))
		h.open()
		stream := h.open().get()
		h.stranger().initialize().wantStatus(503)
		equal(t, registry.count(), 1)
		stream.drop()
		pass(2 * time.Minute)
		equal(t, registry.count(), 0)
		h.wantEndings(session.Evicted, session.Expired)
	})
	bubble(t, "a registry's errors are logged without the ID", func(t *testing.T) {
		registry, logs := new(table), new(strings.Builder)
		c := start(t, reference.Options{
			Backend: session.Backend{Store: session.Adapt(registry, session.Policy{})},
			Logger:  slog.New(slog.NewTextHandler(logs, nil)),
		}).open()
		registry.down.Store(true)
		c.ping().wantStatus(503)
		equal(t, strings.Contains(logs.String(), "row "+c.id[:8]+": connection refused"), true)
	})
	bubble(t, "a store that is down means 503, and the session is there afterwards", func(t *testing.T) {
		registry := new(table)
		h := on(t, session.Adapt(registry, session.Policy{}))
		c := h.open()
		stream := c.get()
		registry.down.Store(true)
		for _, r := range []*response{c.ping(), c.get(), c.delete(), h.stranger().initialize()} {
			r.wantStatus(503).want("error.message", "session store unavailable")
		}
		pass(time.Minute)
		registry.down.Store(false)
		c.call("push", "{}").want(text, "pushed")
		stream.wantArrived("method", listChanged)
		h.wantEndings()
	})
}
