package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"sync"
)

const (
	fewSessions = 1000
	// flat is how much more a step may cost among a thousand times the sessions,
	// which no longer fit in the processor's caches.
	flat = 1.5
)

func million(ctx context.Context, s settings, out io.Writer) ([]target, error) {
	calls, creates, peak, err := compareFull(ctx, s)
	if err != nil {
		return nil, err
	}
	expiries, err := interleave(s.rounds,
		func() (float64, error) { return expiryCost(ctx, fewSessions, s.sessions/fewSessions) },
		func() (float64, error) { return expiryCost(ctx, s.sessions, 1) })
	if err != nil {
		return nil, err
	}
	sweep, err := callDuringSweep(ctx, s.sessions)
	if err != nil {
		return nil, err
	}
	printTable(out, [][]string{
		{"CPU", fmt.Sprint(fewSessions, " sessions"), fmt.Sprint(s.sessions, " sessions")},
		{"Call", microseconds(calls[0].median()), microseconds(calls[1].median())},
		{"Create at the cap", microseconds(creates[0].median()), microseconds(creates[1].median())},
		{"Expiry", nanoseconds(expiries[0].median()), nanoseconds(expiries[1].median())},
	})
	printTable(out, [][]string{
		{"Calls", "Count", "Median", "99th percentile", "Slowest"},
		latencyRow("In the "+milliseconds(sweep.took.Seconds())+" in which all expire", sweep.during),
		latencyRow("For as long afterwards", sweep.afterwards),
	})
	return []target{
		{"Peak resident memory", peak / 1e6, 1000, "MB"},
		{"CPU per call", calls[1].over(calls[0]), flat, "× that at 1000"},
		{"CPU per create at the cap", creates[1].over(creates[0]), flat, "× that at 1000"},
		{"CPU per expiry", expiries[1].over(expiries[0]), flat, "× that at 1000"},
		{"Slowest call while all expire", sweep.during.quantile(1) * 1e3, 100, "ms"},
	}, nil
}

func latencyRow(name string, s samples) []string {
	return []string{name, strconv.Itoa(len(s)), milliseconds(s.median()), milliseconds(s.quantile(0.99)), milliseconds(s.quantile(1))}
}

// compareFull loads two servers that are at their caps, one with few sessions and
// one with many. peak is the most memory that the second has held by the end.
func compareFull(ctx context.Context, s settings) (calls, creates []samples, peak float64, err error) {
	// A round has to span a collection of the large heap, or it would leave that cost out.
	steps := s.sessions / 8
	var callRounds, createRounds []func() (float64, error)
	var server *server
	for _, size := range []int{fewSessions, s.sessions} {
		if server, err = serve("--max-sessions", strconv.Itoa(size), "--when-full", "evict")(ctx); err != nil {
			return nil, nil, 0, err
		}
		defer server.Stop()
		ids, err := server.fill(ctx, size)
		if err != nil {
			return nil, nil, 0, err
		}
		callRounds = append(callRounds, server.round(ctx, steps, func(c *client) error {
			c.session = ids[rand.N(len(ids))]
			return c.echo()
		}))
		createRounds = append(createRounds, server.round(ctx, steps/2, (*client).open))
	}
	if calls, err = interleave(s.rounds, callRounds...); err != nil {
		return nil, nil, 0, err
	}
	if creates, err = interleave(s.rounds, createRounds...); err != nil {
		return nil, nil, 0, err
	}
	_, peak, err = server.resident()
	return calls, creates, peak, err
}

func (s *server) fill(ctx context.Context, size int) (ids []string, err error) {
	var mu sync.Mutex
	err = s.repeat(ctx, size, func(c *client) error {
		err := c.open()
		mu.Lock()
		defer mu.Unlock()
		ids = append(ids, c.session)
		return err
	})
	return ids, err
}

func (s *server) round(ctx context.Context, steps int, step func(*client) error) func() (float64, error) {
	return func() (float64, error) {
		return cpuEach(s.PID(), func() (int, error) { return steps, s.repeat(ctx, steps, step) })
	}
}
