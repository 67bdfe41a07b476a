package engine

import (
	"context"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// T is one try of one check or scenario. When it ends, its streams are dropped and its sessions deleted.
type T struct {
	// Facts are those of the revision under test.
	*Facts
	Server   *Server
	Settings *Settings

	run    *run
	job    *job
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	clients []*Session
	sockets []*wire.Connection
	verdict verdict
	citing  citation
	// superseded are the early tries of Eventually, which would only clutter the evidence.
	superseded map[*wire.Exchange]bool
}

func (r *run) newT(j *job, facts *Facts) *T {
	ctx, cancel := context.WithCancel(r.ctx)
	return &T{
		Facts: facts, Server: &r.server, Settings: &r.settings,
		run: r, job: j, ctx: ctx, cancel: cancel,
		verdict: verdict{status: reports.Pass}, superseded: map[*wire.Exchange]bool{},
	}
}

// IsModern reports whether the revision under test has no handshake and no sessions.
func (f *Facts) IsModern() bool { return f.Revision == July2026 }

// Settle is how long to watch for something that should not come. A correct server costs this much.
func (t *T) Settle() time.Duration { return 100*time.Millisecond + 2*t.Server.RoundTrip }

// Grace is how long a server may take over work that it does after replying, such as a teardown.
func (t *T) Grace() time.Duration { return 1500*time.Millisecond + 10*t.Server.RoundTrip }

// Patience is "a few seconds": how long to wait for something that should come at once.
func (t *T) Patience() time.Duration { return 3*time.Second + 20*t.Server.RoundTrip }

// Sleep waits, unless the run ends first, which ends the check too.
func (t *T) Sleep(d time.Duration) { t.SleepUnless(nil, d) }

// SleepUnless is a Sleep that a signal cuts short. It reports whether the signal came.
func (t *T) SleepUnless(signal <-chan struct{}, d time.Duration) (signalled bool) {
	select {
	case <-signal:
		signalled = true
	case <-time.After(d):
	case <-t.ctx.Done():
	}
	t.endIfCancelled()
	return signalled
}

// CountDown shows the user a countdown until over is called.
func (t *T) CountDown(what string, until time.Time) (over func()) {
	return t.run.progress.countDown(what, until)
}

// WaitOut sleeps until a moment, and shows the user a countdown for what it waits for, such as "the TTL".
func (t *T) WaitOut(what string, until time.Time) {
	defer t.CountDown(what, until)()
	t.Sleep(time.Until(until))
}

// Finish waits for a started request's response, within the run's timeout plus the slow tool's time if it calls a tool.
func (t *T) Finish(x *wire.Exchange) *wire.Exchange {
	limit := t.Settings.Timeout
	if x.Request.RPCMethod() == "tools/call" {
		limit += t.Slow.Took
	}
	return t.finishWithin(limit, x)
}

func (t *T) finishWithin(limit time.Duration, x *wire.Exchange) *wire.Exchange {
	// Counted from the start, so that requests which hang side by side time out together.
	if !x.AwaitResponse(max(time.Until(x.StartedAt().Add(limit)), t.Settle())) {
		x.GiveUp(limit)
	}
	if t.job != nil && (x.Err() != nil || x.Throttled() || cameFromElsewhere(x)) {
		t.run.confirmAlive()
	}
	t.endIfCancelled()
	return x
}

// Parallel calls do(0) to do(n-1) at once, and waits for them all. Any of them may end the check.
func (t *T) Parallel(n int, do func(i int)) {
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return t.protect(func() { do(i) }) })
	}
	if ended := group.Wait(); ended != nil {
		panic(ended)
	}
}

// SessionBudget is the most sessions that the user allows at once, outside the cap checks.
func (t *T) SessionBudget() int { return t.Settings.SessionBudget }

// NewConnection returns a socket of the check's own, for the option Over.
func (t *T) NewConnection() *wire.Connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	socket := t.run.client.NewConnection()
	t.sockets = append(t.sockets, socket)
	return socket
}

// CloseIdleConnections empties the pool that the run's requests share.
func (t *T) CloseIdleConnections() { t.run.client.CloseIdle() }

// IsLoopback reports whether the target's URL names this machine.
func (t *T) IsLoopback() bool {
	target, _ := url.Parse(t.Settings.URL) // validated before the run
	host := strings.ToLower(target.Hostname())
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// Learn adds to the server's profile.
func (t *T) Learn(add func(profile *reports.Profile)) {
	t.run.mu.Lock()
	defer t.run.mu.Unlock()
	add(&t.run.profile)
}

// Profile is what has been learned so far.
func (t *T) Profile() (profile reports.Profile) {
	t.Learn(func(learned *reports.Profile) { profile = *learned })
	return profile
}

// ResultOf is the status of a check listed in After, at this revision or else the nearest that it ran at.
func (t *T) ResultOf(id string) reports.Status { return t.job.after[id].verdict.status }

// exchanges are all that this T has made, grouped by client.
func (t *T) exchanges() []*wire.Exchange {
	var all []*wire.Exchange
	for _, client := range t.allClients() {
		all = append(all, client.trail.Exchanges()...)
	}
	return all
}

func (t *T) allClients() []*Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.clients
}
