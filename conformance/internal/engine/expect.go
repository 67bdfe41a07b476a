package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/gomega"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// Expect asserts an Outcome of an exchange, and flags the check if it does not
// hold. The description names the request:
//
//	t.Expect(s.Ping()).To(HaveStatus(404), "POST with a deleted session's ID")
//
// gives "POST with a deleted session's ID got 400, want 404".
func (t *T) Expect(x *wire.Exchange) gomega.Assertion {
	return t.gomega(func() *wire.Exchange { return x }).Expect(x)
}

// Eventually is Expect for what a server may bring about after replying: it repeats the request for the Grace time.
func (t *T) Eventually(send func() *wire.Exchange) gomega.AsyncAssertion {
	var last *wire.Exchange
	return t.gomega(func() *wire.Exchange { return last }).Eventually(func() *wire.Exchange {
		t.supersede(last)
		last = send()
		return last
	}).Within(t.Grace()).ProbeEvery(t.Grace() / 6)
}

// Retry repeats a request until the outcome holds or the Grace time is over, and returns the last exchange unjudged.
func (t *T) Retry(send func() *wire.Exchange, until Outcome) *wire.Exchange {
	return t.RetryFor(t.Grace(), send, until)
}

// RetryFor is Retry with another limit than the Grace time.
func (t *T) RetryFor(limit time.Duration, send func() *wire.Exchange, until Outcome) *wire.Exchange {
	x := send()
	// Most waits are for the server to notice something, which takes far less than the limit.
	for waited := time.Duration(0); waited < limit && !until.Holds(x) && x.Err() == nil; {
		pause := min(max(waited, limit/100), limit/10)
		t.supersede(x)
		t.Sleep(pause)
		waited += pause
		x = send()
	}
	return x
}

func (t *T) supersede(x *wire.Exchange) {
	if x == nil {
		return
	}
	x.Drop()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.superseded[x] = true
}

func (t *T) gomega(subject func() *wire.Exchange) gomega.Gomega {
	return gomega.NewGomega(func(failure string, _ ...int) {
		lines := slices.DeleteFunc(strings.Split(failure, "\n"), func(line string) bool { return strings.HasPrefix(line, "Timed out after") })
		if len(lines) == 1 {
			lines = slices.Insert(lines, 0, subject().Request.Label())
		}
		t.Cite(subject()).Flagf("%s", strings.Join(lines, " "))
	})
}

// Outcome is what an exchange should come to. It is a Gomega matcher.
type Outcome struct {
	// Want completes "got 400, want ...".
	Want  string
	Holds func(x *wire.Exchange) bool
}

// Match implements Gomega's matcher.
func (o Outcome) Match(actual any) (bool, error) { return o.Holds(actual.(*wire.Exchange)), nil }

// FailureMessage implements Gomega's matcher.
func (o Outcome) FailureMessage(actual any) string {
	return fmt.Sprintf("got %v, want %s", actual, o.Want)
}

// NegatedFailureMessage implements Gomega's matcher.
func (o Outcome) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("got %v, want anything but %s", actual, o.Want)
}

// Or holds if either outcome does.
func (o Outcome) Or(other Outcome) Outcome {
	return Outcome{o.Want + " or " + other.Want, func(x *wire.Exchange) bool { return o.Holds(x) || other.Holds(x) }}
}

// With holds if both outcomes do.
func (o Outcome) With(other Outcome) Outcome {
	return Outcome{o.Want + " with " + other.Want, func(x *wire.Exchange) bool { return o.Holds(x) && other.Holds(x) }}
}

// HaveStatus holds for any of the statuses.
func HaveStatus(statuses ...int) Outcome {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = strconv.Itoa(status)
	}
	return Outcome{strings.Join(names, " or "), func(x *wire.Exchange) bool { return slices.Contains(statuses, x.Status()) }}
}

// HaveErrorCode holds for a JSON-RPC error with the code, under any status.
func HaveErrorCode(code int) Outcome {
	return Outcome{fmt.Sprintf("error %d", code), func(x *wire.Exchange) bool { return x.Response().ErrorCode() == code }}
}

// The outcomes that take no argument.
var (
	BeServed    = Outcome{"a result", (*wire.Exchange).Served}
	BeAccepted  = Outcome{"2xx", (*wire.Exchange).OK}
	BeRefused   = Outcome{"a 4xx", func(x *wire.Exchange) bool { return x.Status()/100 == 4 }}
	BeAnError   = Outcome{"a JSON-RPC error", func(x *wire.Exchange) bool { return x.Response().IsError() }}
	OpenAStream = Outcome{"an event stream", func(x *wire.Exchange) bool { return x.OK() && x.IsStream() }}
	// BeHandled holds for anything but a 5xx, a hang or a broken connection.
	BeHandled = Outcome{"any answer below 500", func(x *wire.Exchange) bool { return x.Status() != 0 && x.Status() < 500 && x.Err() == nil }}
)
