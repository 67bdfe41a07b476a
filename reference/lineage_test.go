package reference_test

import (
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// fill opens sessions without the cost of connections.
func (h *host) fill(n int) {
	for range n {
		if w := post(h, initialize); w.Code != 200 {
			h.t.Fatalf("status %d with %d sessions", w.Code, h.active())
		}
	}
}

// The settings that docs/reference-server.md gives for mcp.d and Askr, at their full size.
func TestLineage(t *testing.T) {
	const ttl = 30 * time.Minute
	bubble(t, "mcp.d", func(t *testing.T) {
		h := start(t, under(session.Policy{TTL: ttl, MaxSessions: 10_000, Evict: true}))
		used, unused := h.open(), h.open()
		equal(t, len(used.id), 64)
		pass(ttl - 1)
		used.ping().wantStatus(200)
		h.fill(9_999)
		equal(t, h.active(), 10_000)
		unused.wantGone()
		h.wantEndings(session.Evicted)
		pass(ttl - 1)
		used.ping().wantStatus(200)
		pass(1)
		equal(t, h.active(), 1)
		h.stranger().ping().wantStatus(400)
		used.delete().wantStatus(204)
		used.wantGone()
	})
	bubble(t, "mcp.d with no cap", func(t *testing.T) {
		h := start(t, under(session.Policy{TTL: ttl}))
		h.fill(10_001)
		equal(t, h.active(), 10_001)
	})
	bubble(t, "Askr", func(t *testing.T) {
		registry := new(table)
		h := start(t, reference.Options{
			NewSessionID: session.UUID,
			Backend:      session.Backend{Store: session.Adapt(registry, session.Policy{TTL: ttl, Absolute: true, MaxSessions: 1_000})},
		})
		deleted, revoked, expired := h.open(), h.open(), h.open()
		equal(t, len(expired.id), 36)
		h.fill(997)
		h.stranger().initialize().wantStatus(503)
		deleted.delete().wantStatus(204)
		deleted.wantGone()
		registry.ids.Delete(revoked.id)
		revoked.wantGone()
		equal(t, []int{h.active(), registry.count()}, []int{998, 998})
		pass(ttl - 1)
		expired.ping().wantStatus(200)
		pass(1)
		expired.wantGone()
		equal(t, []int{h.active(), registry.count()}, []int{0, 0})
	})
}
