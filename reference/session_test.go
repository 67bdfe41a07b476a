package reference_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

func under(p session.Policy) reference.Options { return reference.Options{Policy: &p} }

// wantGone checks that every kind of request is told that the session is over.
func (c client) wantGone() {
	c.t.Helper()
	for _, r := range []*response{c.ping(), c.cancel(), c.get(), c.resume("g.0"), c.delete()} {
		r.wantStatus(404).want("error.message", "MCP session not found")
	}
}

func TestHandshake(t *testing.T) {
	bubble(t, "an unknown revision gets the newest with a handshake", func(t *testing.T) {
		c := start(t, reference.Options{Name: "notes", Version: "2", Instructions: "Be brief."}).stranger()
		for _, asked := range []string{"2000-01-01", "2024-11-05", modern} {
			c.request("initialize", `{"protocolVersion":"`+asked+`","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`).
				want("result.protocolVersion", v1125).want("result.serverInfo.name", "notes").want("result.instructions", "Be brief.")
		}
	})
	bubble(t, "IDs are 256 bits of hex, or UUIDs", func(t *testing.T) {
		h := start(t, reference.Options{})
		first, second := h.open().id, h.open().id
		equal(t, regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(first) && first != second, true)
		id := start(t, reference.Options{NewSessionID: session.UUID}).open().id
		equal(t, regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$`).MatchString(id), true)
	})
	bubble(t, "a failed initialize leaves no session", func(t *testing.T) {
		h := start(t, reference.Options{})
		huge := `{"protocolVersion":"x","clientInfo":{},"capabilities":{"a":"` + strings.Repeat("x", 20_000) + `"}}`
		for _, params := range []string{`[]`, `"x"`, `{}`, `{"protocolVersion":5}`, `{"protocolVersion":"x","capabilities":[],"clientInfo":{}}`, huge} {
			r := h.stranger().request("initialize", params).want("error.code", "-32602").want("id", "1")
			equal(t, r.Header.Get("Mcp-Session-Id"), "")
		}
		equal(t, h.active(), 0)
	})
	bubble(t, "a client's own ID is not adopted", func(t *testing.T) {
		c := start(t, reference.Options{}).stranger()
		c.id = session.HexID()
		c.initialize().wantStatus(200)
		c.wantGone()
	})
	bubble(t, "no ID is 400", func(t *testing.T) {
		c := start(t, reference.Options{}).stranger()
		for _, r := range []*response{c.ping(), c.cancel(), c.get(), c.delete()} {
			r.wantStatus(400).wantIn("error.message", "Mcp-Session-Id")
		}
	})
	bubble(t, "each session has its own state", func(t *testing.T) {
		h := start(t, reference.Options{})
		addTool(h, "visit", func(ctx context.Context, call *reference.Call) (string, error) {
			if _, err := reference.UpdateValue(ctx, call, "visits", func(n *int) { *n++ }); err != nil {
				return "", err
			}
			n, err := reference.Value[int](ctx, call, "visits")
			return fmt.Sprint(n, " ", call.Revision(), " ", call.Client().Name, " ", string(call.Capabilities())), err
		})
		a, b := h.connect(v0618, `{"roots":{}}`), h.connect(v1125, `{}`)
		a.call("visit", "{}").want(text, `1 2025-06-18 test {"roots":{}}`)
		b.call("visit", "{}").want(text, `1 2025-11-25 test {}`)
		a.call("visit", "{}").want(text, `2 2025-06-18 test {"roots":{}}`)
		h.connect(modern, "{}").call("visit", "{}").want(text, reference.ErrNoSession.Error())
	})
	bubble(t, "values past their limit are refused, and the old ones kept", func(t *testing.T) {
		h := start(t, reference.Options{})
		addTool(h, "hoard", func(ctx context.Context, call *reference.Call) (int, error) {
			pile, err := reference.UpdateValue(ctx, call, "pile", func(s *string) { *s += strings.Repeat("x", 200_000) })
			return len(pile), err
		})
		c := h.open()
		c.call("hoard", "{}").want(text, "200000")
		c.call("hoard", "{}").wantIn(text, "limited to")
		record, _ := h.Session(t.Context(), c.id)
		equal(t, len(record.Values["pile"]), 200_002)
	})
	bubble(t, "a stateless server issues no ID and asks for none", func(t *testing.T) {
		h := start(t, reference.Options{Stateless: true})
		c := h.open()
		equal(t, c.id, "")
		c.slow(100).want(text, "waited 100 ms")
		c.call("ask", "{}").want("result.isError", "true")
		c.with("MCP-Protocol-Version", "nonsense").ping().wantStatus(400)
		c.get().wantStatus(405)
		c.delete().wantStatus(405)
		equal(t, h.active(), 0)
	})
}

func TestEnding(t *testing.T) {
	ways := map[session.Reason]func(client){
		session.Deleted: func(c client) { c.delete().wantStatus(204) },
		session.Expired: func(client) { pass(59 * time.Second) },
	}
	for reason, end := range ways {
		bubble(t, string(reason)+" ends calls and streams, and calls the hook once", func(t *testing.T) {
			h := start(t, under(session.Policy{TTL: time.Minute, Absolute: true}))
			cancelled := addStuck(h)
			c := h.open()
			stream, call := c.get(), c.call("stuck", "{}")
			other := h.open()
			end(c)
			equal(t, isClosed(cancelled), true)
			stream.wantOpen(false)
			call.want("error.message", "MCP session not found")
			c.wantGone()
			other.ping().wantStatus(200)
			h.wantEndings(reason)
		})
	}
	bubble(t, "a JSON reply that is cut short is a 404", func(t *testing.T) {
		h := start(t, reference.Options{Reply: reference.ReplyJSON})
		c := h.open()
		time.AfterFunc(time.Second, func() { _, _ = h.EndSession(t.Context(), c.id) })
		c.slow(5000).wantStatus(404)
	})
	bubble(t, "EndSession says whether there was one", func(t *testing.T) {
		h := start(t, reference.Options{})
		c := h.open()
		for _, want := range []bool{true, false} {
			existed, err := h.EndSession(t.Context(), c.id)
			equal(t, existed && err == nil, want)
		}
	})
}

func TestExpiry(t *testing.T) {
	const ttl = 30 * time.Minute
	bubble(t, "by default use renews, and 30 idle minutes end a session unprompted", func(t *testing.T) {
		h := start(t, reference.Options{})
		c := h.open()
		for range 3 {
			pass(ttl - 1)
			c.ping().wantStatus(200)
		}
		pass(ttl - 1)
		_, err := h.Session(t.Context(), c.id) // which does not renew
		equal(t, err, nil)
		pass(time.Second)
		h.wantEndings(session.Expired)
		c.wantGone()
	})
	bubble(t, "an absolute TTL is not renewed", func(t *testing.T) {
		c := start(t, under(session.Policy{TTL: ttl, Absolute: true})).open()
		pass(ttl - 1)
		c.ping().wantStatus(200)
		pass(1)
		c.wantGone()
	})
	bubble(t, "an idle TTL stands still while a call or a stream is open", func(t *testing.T) {
		h := start(t, under(session.Policy{TTL: time.Second}))
		c := h.open()
		c.call("slow", `{"ms":5000}`).want(text, "waited 5000 ms")
		stream := c.get()
		pass(time.Minute)
		stream.drop()
		pass(time.Second - 1)
		equal(t, h.active(), 1)
		pass(1)
		equal(t, h.active(), 0)
	})
	bubble(t, "zero disables the TTL", func(t *testing.T) {
		c := start(t, under(session.Policy{})).open()
		pass(1000 * time.Hour)
		c.ping().wantStatus(200)
	})
}

func TestCap(t *testing.T) {
	bubble(t, "a full server refuses newcomers and serves the rest", func(t *testing.T) {
		h := start(t, under(session.Policy{MaxSessions: 2, TTL: time.Minute}))
		a, b := h.open(), h.open()
		refusal := h.stranger().initialize().wantStatus(503)
		equal(t, []string{refusal.Header.Get("Retry-After"), refusal.Header.Get("Mcp-Session-Id")}, []string{"1", ""})
		a.ping().wantStatus(200)
		h.connect(modern, "{}").request("server/discover", "{}").wantStatus(200)
		b.delete()
		h.open()
		b.wantGone()
		pass(time.Minute)
		h.open()
		h.open()
	})
	bubble(t, "eviction takes the session idle longest, and never a busy one", func(t *testing.T) {
		h := start(t, under(session.Policy{MaxSessions: 3, Evict: true}))
		busy, used, idle := h.open(), h.open(), h.open()
		busy.get()
		used.ping()
		newcomer := h.open()
		idle.wantGone()
		h.wantEndings(session.Evicted)

		used.get()
		newcomer.get()
		h.stranger().initialize().wantStatus(503)
	})
}
