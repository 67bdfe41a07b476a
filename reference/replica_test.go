package reference_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

const listChanged = "notifications/tools/list_changed"

func TestReplicas(t *testing.T) {
	pair := func(t *testing.T) (a, b *host) {
		return replicas(t, session.NewMemory(session.Policy{TTL: time.Minute}))
	}

	bubble(t, "a DELETE on one ends the streams and calls on the other", func(t *testing.T) {
		a, b := pair(t)
		c := a.open()
		stream, call := c.get(), c.slow(5000)
		c.on(b).call("echo", `{"text":"hi"}`).want(text, "hi")
		c.on(b).delete().wantStatus(204)
		stream.wantOpen(false)
		call.want("error.message", "MCP session not found")
		c.ping().wantStatus(404)
		pass(time.Minute)
		equal(t, append(a.endings(), b.endings()...), []session.Reason{session.Deleted})
	})
	bubble(t, "a session that is busy on one is not expired by the other", func(t *testing.T) {
		a, b := pair(t)
		c := a.open()
		c.get()
		pass(time.Hour)
		c.on(b).ping().wantStatus(200)
	})
	bubble(t, "notifications follow the stream, once each and in order", func(t *testing.T) {
		a, b := pair(t)
		c, bystander := a.open(), a.open()
		stream, other := c.get(), bystander.get()
		c.on(b).call("push", "{}").want(text, "pushed")
		stream.wantArrived("method", listChanged)
		other.wantArrived("method")

		stream.drop()
		for i := range 3 {
			equal(t, a.Notify(t.Context(), c.id, reference.ResourceUpdated(strconv.Itoa(i))), nil)
		}
		c.on(b).resume(stream.lastID).wantArrived("params.uri", "0", "1", "2")
	})
	bubble(t, "a call resumes on the other", func(t *testing.T) {
		a, b := pair(t)
		c := a.open()
		first := c.slow(1000)
		pass(250 * time.Millisecond)
		first.wantArrived("params.progress", "1", "2", "3")
		first.drop()
		pass(300 * time.Millisecond)
		second := c.on(b).resume(first.lastID)
		equal(t, pluck(second.rest(), "params.progress"), []string{"4", "5", "6", "7", "8", "9", "10"})
		second.want(text, "waited 1000 ms")
	})
	bubble(t, "answers and cancellations reach the one that runs the call", func(t *testing.T) {
		a, b := pair(t)
		c := a.open()
		call := c.call("ask", "{}")
		c.on(b).answer(call.next(), `{"action":"accept","content":{"answer":"plum"}}`).wantStatus(202)
		call.wantIn(text, "plum")

		call = c.slow(5000)
		c.on(b).cancel().wantStatus(202)
		equal(t, pluck(call.rest(), "id"), nil)
	})
	bubble(t, "the modern era needs no affinity", func(t *testing.T) {
		a, b := pair(t)
		c := a.connect(modern, everyCapability)
		stream := c.request("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)
		c.on(b).call("push", "{}").want(text, "pushed")
		stream.wantArrived("method", "notifications/subscriptions/acknowledged", listChanged)

		state := c.call("ask", "{}").want("result.resultType", "input_required").at("result.requestState")
		c.on(b).request("tools/call", `{"name":"ask","requestState":`+state.Raw+`,"inputResponses":{"form":{"action":"accept","content":{"answer":"plum"}}}}`).wantIn(text, "plum")
	})
	bubble(t, "sessions outlive a replica, whose calls end with an error", func(t *testing.T) {
		a, b := pair(t)
		c := a.open()
		call := c.slow(5000)
		call.next()
		call.drop()
		a.Close()
		c.on(b).resume(call.lastID).want("error.message", "server is shutting down")
		c.on(b).ping().wantStatus(200)
		equal(t, a.endings(), nil)
	})
	bubble(t, "a resumed stream whose writer lost its lease ends with an error", func(t *testing.T) {
		backend := session.NewMemory(session.Policy{})
		a, b := replicas(t, backend)
		addStuck(a)
		c := a.open()
		call := c.call("stuck", "{}")
		call.wantOpen(true)
		resumed := c.on(b).resume(call.lastID)
		pass(time.Minute)
		resumed.wantOpen(true)

		lease, _, _ := strings.Cut(call.lastID, ".")
		equal(t, backend.Store.Release(t.Context(), session.LeaseID{Session: c.id, Name: lease}), nil)
		resumed.want("id", "1").wantIn("error.message", "is gone")
	})
}
