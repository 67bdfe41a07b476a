package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// prober finds out which revisions the target speaks, and how.
type prober struct {
	*run
	// exchanges are all that the probe made, for the passive checks.
	exchanges []*wire.Exchange
}

// probe fills in r.server and r.facts, or says why the target cannot be checked.
func (r *run) probe() ([]*wire.Exchange, error) {
	p := &prober{run: r}
	err := p.findRevisions()
	// All checks rest on the probe, so a gateway's hiccup must not be taken for the way that the server is.
	if reached := r.server.Handshake != nil || r.server.Modern != nil; reached && slices.ContainsFunc(p.exchanges, IsGatewayError) {
		release(p.exchanges)
		p.exchanges, r.facts = nil, nil
		err = p.findRevisions()
	}
	if stopped := r.stopReason(); stopped != nil {
		return nil, errors.New(stopped.message)
	}
	if err != nil {
		return nil, err
	}
	r.profile = r.sketchProfile()
	// Calls queued behind those of other checks would look like hangs.
	if slices.ContainsFunc(r.facts, func(facts *Facts) bool { return facts.Slow.Blocks }) {
		r.slots = semaphore.NewWeighted(1)
		r.note("The server answers nothing else while the slow tool runs, so the checks ran one at a time.")
	}
	err = cmp.Or(p.slowToolError(), p.replicaError())
	return p.exchanges, err
}

func (p *prober) findRevisions() error {
	if err := p.findEras(); err != nil {
		return err
	}
	return p.chooseRevisions()
}

// step runs a part of the probe with a T of its own.
func (p *prober) step(facts *Facts, body func(t *T) error) error {
	t := p.newT(nil, facts)
	var err error
	if t.protect(func() { err = body(t) }) != nil {
		err = errors.New(cmp.Or(t.verdict.message, "the run was interrupted"))
	}
	exchanges := t.cleanUp()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exchanges = append(p.exchanges, exchanges...)
	return err
}

func newFacts(revision string) *Facts {
	facts := &Facts{Revision: revision, Version: revision, Marker: "ping"}
	if facts.IsModern() {
		facts.Marker = "server/discover"
	}
	return facts
}

func (p *prober) findEras() error {
	newest := newFacts(November2025)
	return p.step(newest, func(t *T) error {
		s, err := p.firstContact(t)
		if err != nil {
			return err
		}
		opening := s.Greeting()
		p.server.RoundTrip = min(quickest(t.exchanges()), p.settings.Timeout/50) // the first may be a cold start
		// A handshake-only server may sit on what it does not know, and the run should not wait for that.
		patience := p.settings.Timeout
		if opening.Served() {
			patience = min(patience, t.Patience())
		}

		var handshake, modern *Facts
		var problems [2]error
		t.Parallel(2, func(i int) {
			if i == 0 {
				handshake, problems[i] = p.newestHandshake(t, s)
			} else {
				modern, problems[i] = p.probeModern(patience, opening.Served())
			}
		})
		if p.server.Handshake, p.server.Modern = handshake, modern; handshake == nil && modern == nil {
			return cmp.Or(problems[0], problems[1], p.diagnose(t, opening))
		}
		p.server.RoundTrip = quickest(t.exchanges())
		return cmp.Or(problems[0], problems[1])
	})
}

// quickest is the least time that any of the exchanges took to get its status.
func quickest(exchanges []*wire.Exchange) time.Duration {
	var times []time.Duration
	for _, x := range exchanges {
		if x.Status() != 0 {
			times = append(times, x.AnsweredAt().Sub(x.StartedAt()))
		}
	}
	return slices.Min(times)
}

// newestHandshake returns nil for a server that refuses initialize at every revision.
func (p *prober) newestHandshake(t *T, s *Session) (*Facts, error) {
	opening := s.Greeting()
	offered := opening.Response().Get("result.protocolVersion").Str
	if offered == March2025 {
		// Some servers offer their oldest revision, not their newest.
		if facts, err := p.probeHandshake(June2025); facts != nil {
			return facts, err
		}
	}
	if opening.Served() && (offered == "" || slices.Contains(Handshake, offered)) {
		t.Revision = cmp.Or(offered, t.Revision)
		t.Version = t.Revision
		return t.Facts, t.survey(s)
	}
	if !opening.Response().Exists() {
		return nil, nil
	}

	// It refused the version or offered one that is not ours, yet it may speak an older one.
	for _, revision := range []string{June2025, March2025} {
		if facts, err := p.probeHandshake(revision); facts != nil || err != nil {
			return facts, err
		}
	}
	if !opening.Served() {
		return nil, nil
	}
	if t.Version = offered; offered < March2025 {
		t.Revision = March2025
	}
	p.note(fmt.Sprintf("The server offers only protocol version %s. The checks follow the nearest revision of Streamable HTTP, %s.", wire.Quote(offered), t.Revision))
	return t.Facts, t.survey(s)
}

// probeHandshake returns nil if the server does not speak the revision.
func (p *prober) probeHandshake(revision string) (spoken *Facts, err error) {
	err = p.step(newFacts(revision), func(t *T) error {
		s := t.Client(Over(t.NewConnection()))
		x := s.Initialize()
		if x.Err() != nil || x.Throttled() {
			return fmt.Errorf("initialize for revision %s got %v", revision, x)
		}
		if !x.Served() || x.Response().Get("result.protocolVersion").Str != revision {
			return nil
		}
		spoken = t.Facts
		return t.survey(s)
	})
	return spoken, err
}

// chooseRevisions settles which revisions the checks run at.
func (p *prober) chooseRevisions() error {
	named, handshake := p.settings.Revisions, p.server.Handshake
	for _, revision := range AllRevisions {
		var facts *Facts
		asked := slices.Contains(named, revision)
		switch {
		case revision == July2026:
			facts = p.server.Modern
		case handshake != nil && handshake.Revision == revision:
			facts = handshake
		case handshake != nil && (asked || p.settings.AllRevisions):
			var err error
			if facts, err = p.probeHandshake(revision); err != nil {
				return err
			}
		}
		if facts == nil && asked {
			return fmt.Errorf("the server does not speak revision %s, which --revision asks for; it speaks %s", revision, strings.Join(p.newestSpoken(), " and "))
		}
		if facts != nil && (asked || len(named) == 0 || p.settings.AllRevisions) {
			p.facts = append(p.facts, facts)
		}
	}
	return nil
}

func (r *run) newestSpoken() (revisions []string) {
	for _, facts := range []*Facts{r.server.Handshake, r.server.Modern} {
		if facts != nil {
			revisions = append(revisions, facts.Revision)
		}
	}
	return revisions
}

// slowToolError reports a tool that works at no revision, since skipping its checks would hide a typing error.
func (p *prober) slowToolError() error {
	var failure wire.Message
	for _, facts := range p.facts {
		if failure = facts.Slow.Response; !failure.IsError() && failure.Get("result.isError").Type != gjson.True {
			return nil
		}
	}
	reason := cmp.Or(failure.Get("error.message").String(), failure.Get("result.content.0.text").String())
	advice := "check its name and arguments"
	if ttl := p.settings.TTL; ttl > 0 && p.facts[0].Slow.Took > ttl/2 {
		advice = "the server may end a session during a call, so make the tool quicker than the TTL"
	}
	return fmt.Errorf("the call of --slow-tool %q failed with %s: %s", p.settings.SlowTool.Name, wire.Quote(reason), advice)
}

func (p *prober) replicaError() error {
	if p.settings.Replica == "" || p.server.Handshake == nil {
		return nil
	}
	return p.step(p.server.Handshake, func(t *T) error {
		if x := t.AgainIfLost(func() *wire.Exchange { return t.Client(OnReplica).Initialize() }); !x.Served() {
			return fmt.Errorf("--replica does not work: initialize got %v", x)
		}
		return nil
	})
}
