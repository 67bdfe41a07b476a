package engine

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// verdict is what a check has concluded so far.
type verdict struct {
	status    reports.Status
	message   string
	blockedBy string
	enabledBy []string
	// unconfirmed asks for a second try before the finding counts.
	unconfirmed bool
	cited       citation
}

// citation is what a message speaks of.
type citation struct {
	exchanges []*wire.Exchange
	messages  []wire.Message
	// background is shown too, but is not what the message speaks of.
	background []*wire.Exchange
	// held is how many other sessions a reproduction must open first.
	held int
	// cause, if set, stands for the check's own Cause.
	cause string
}

func skip(reason string, flags ...string) *verdict {
	return &verdict{status: reports.Skip, message: reason, enabledBy: flags}
}

// Cite names the exchanges that the next finding speaks of. Expect does so by
// itself. The evidence then shows them after what else their clients did.
func (t *T) Cite(exchanges ...*wire.Exchange) *T {
	return t.cite(func(c *citation) { c.exchanges, c.messages = exchanges, nil })
}

// CiteMessage is Cite for messages, such as a misrouted one.
func (t *T) CiteMessage(messages ...wire.Message) *T {
	return t.cite(func(c *citation) {
		c.exchanges, c.messages = nil, messages
		for _, message := range messages {
			c.exchanges = append(c.exchanges, message.From)
		}
	})
}

// Given adds exchanges of a scenario's other clients to the evidence, since the finding does not show without them.
func (t *T) Given(exchanges ...*wire.Exchange) *T {
	return t.cite(func(c *citation) { c.background = exchanges })
}

// GivenSessions says that the finding shows only once n more sessions have been opened before the cited exchange.
func (t *T) GivenSessions(n int) *T { return t.cite(func(c *citation) { c.held = n }) }

// Because gives the next finding a Cause, for a check that can fail in more ways than one.
func (t *T) Because(cause string) *T { return t.cite(func(c *citation) { c.cause = cause }) }

func (t *T) cite(change func(*citation)) *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.citing)
	return t
}

// Flagf ends the check with a finding at the rule's level.
func (t *T) Flagf(format string, args ...any) {
	t.end(verdict{status: t.job.check.findingStatus(), message: fmt.Sprintf(format, args...)})
}

// Suspectf is Flagf for a finding that rests on timing: it counts only if a second try ends in a finding too.
func (t *T) Suspectf(format string, args ...any) {
	t.end(verdict{status: t.job.check.findingStatus(), message: fmt.Sprintf(format, args...), unconfirmed: true})
}

// Failf ends the check with a fail whatever its level: something that the user stated does not hold, or this case breaks a MUST.
func (t *T) Failf(format string, args ...any) {
	t.end(verdict{status: reports.Fail, message: fmt.Sprintf(format, args...)})
}

// Warnf records a lesser breach of a MUST, and lets the check go on to find a graver one.
func (t *T) Warnf(format string, args ...any) {
	t.record(verdict{status: reports.Warn, message: fmt.Sprintf(format, args...)})
}

// Advisef records advice, and lets the check go on.
func (t *T) Advisef(format string, args ...any) {
	t.record(verdict{status: reports.Advice, message: fmt.Sprintf(format, args...)})
}

// Doubtf makes the check inconclusive, and lets it go on to find a breach.
func (t *T) Doubtf(format string, args ...any) {
	t.record(verdict{status: reports.Inconclusive, message: fmt.Sprintf(format, args...)})
}

// Notef adds a message to a pass.
func (t *T) Notef(format string, args ...any) {
	t.record(verdict{status: reports.Pass, message: fmt.Sprintf(format, args...)})
}

// Skipf ends a check that does not apply to this server.
func (t *T) Skipf(format string, args ...any) { t.end(*skip(fmt.Sprintf(format, args...))) }

// SkipWithout ends a check that had nothing to see, and names the flag that would help.
func (t *T) SkipWithout(flag, reason string) { t.end(*skip(reason+": try "+flag, flag)) }

// Inconclusivef ends a check that tried and could not tell.
func (t *T) Inconclusivef(format string, args ...any) {
	t.end(verdict{status: reports.Inconclusive, message: fmt.Sprintf(format, args...)})
}

// Blockedf ends a check as inconclusive because of what the check with the given ID reports.
func (t *T) Blockedf(id, format string, args ...any) {
	t.end(verdict{status: reports.Inconclusive, message: fmt.Sprintf(format, args...), blockedBy: id})
}

// record keeps the gravest finding, and of equal ones the first.
func (t *T) record(next verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next.cited = t.citing
	switch current := &t.verdict; {
	case next.status.Severity() > current.status.Severity():
		*current = next
	case current.status != reports.Pass:
	case next.status == reports.Pass && current.message != "":
		current.message += "; " + next.message
	default:
		*current = next
	}
}

// errEnded unwinds a check that has reached its verdict.
var errEnded = errors.New("the check has ended")

func (t *T) end(final verdict) {
	t.record(final)
	panic(errEnded)
}

func (t *T) endIfCancelled() {
	if t.ctx.Err() != nil {
		panic(errEnded)
	}
}

// protect runs a check's code, and returns errEnded if that ended the check. A
// bug in a check must not pass for a finding, nor leave sessions behind.
func (t *T) protect(body func()) (ended error) {
	defer func() {
		recovered := recover()
		if recovered == nil {
			return
		}
		ended = errEnded
		if err, _ := recovered.(error); !errors.Is(err, errEnded) {
			t.record(verdict{status: reports.Inconclusive, message: fmt.Sprintf("a bug in mcp-conform: %v\n%s", recovered, debug.Stack())})
		}
	}()
	body()
	return nil
}
