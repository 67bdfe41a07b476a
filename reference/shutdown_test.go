package reference_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

func TestShutdown(t *testing.T) {
	bubble(t, "calls finish, newcomers are refused, streams close", func(t *testing.T) {
		h := start(t, reference.Options{})
		c, m := h.open(), h.connect(modern, "{}")
		c.do("GET", "/healthz", nil).wantStatus(200)
		stream, listen := c.get(), m.request("subscriptions/listen", `{"notifications":{}}`)
		slow, modernSlow, asking := c.slow(3000), m.slow(2000), c.call("ask", "{}")

		began, stopped := time.Now(), make(chan struct{})
		go func() { h.stop(); close(stopped) }()
		pass(time.Second)
		c.initialize().wantStatus(503)
		m.call("echo", `{"text":""}`).wantStatus(503)
		c.do("GET", "/healthz", nil).wantStatus(503)
		c.answer(asking.next(), answers["elicitation/create"]).wantStatus(202)

		asking.wantIn(text, "plum")
		modernSlow.want(text, "waited 2000 ms")
		slow.want(text, "waited 3000 ms")
		stream.wantOpen(false)
		listen.want("result."+subscriptionID, "1").want("result.resultType", "complete")
		<-stopped
		equal(t, time.Since(began).Truncate(time.Second), 3*time.Second)
		h.wantEndings(session.Shutdown)
	})
	for _, ms := range []int{200, 5000} { // before and after the client is back
		bubble(t, fmt.Sprint("a polled call of ", ms, " ms delivers its response"), func(t *testing.T) {
			h := start(t, reference.Options{PollAfter: 100 * time.Millisecond})
			c := h.open()
			call := c.slow(ms)
			call.rest()
			go h.stop()
			pass(500 * time.Millisecond)
			c.resume(call.lastID).want(text, fmt.Sprint("waited ", ms, " ms"))
		})
	}
	bubble(t, "a call that outlasts the limit is failed", func(t *testing.T) {
		h := start(t, reference.Options{})
		calls := []*response{h.open().slow(60_000), h.connect(modern, "{}").slow(60_000)}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, h.Shutdown(ctx), context.DeadlineExceeded)
		for _, call := range calls {
			call.want("error.message", "server is shutting down")
		}
		h.stranger().ping().wantStatus(503)
		equal(t, h.active(), 0)
	})
	bubble(t, "a tool that ignores its context does not hold up Close", func(t *testing.T) {
		h := start(t, reference.Options{})
		addTool(h, "deaf", func(context.Context, *reference.Call) (string, error) {
			time.Sleep(time.Minute)
			return "", nil
		})
		call, began := h.open().call("deaf", "{}"), time.Now()
		h.Close()
		equal(t, time.Since(began), 2*time.Second)
		call.rest()
	})
}
