package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// clients is how many requests are in flight, each on a connection of its own.
const clients = 32

// A load is a server with its clients connected.
type load struct {
	server  *server
	clients []*client
}

func (s *server) load() (load, error) {
	l := load{server: s}
	for range clients {
		c, err := s.connect()
		if err != nil {
			l.close()
			return l, err
		}
		l.clients = append(l.clients, c)
	}
	return l, nil
}

func (l load) close() {
	for _, c := range l.clients {
		c.Close()
	}
}

// repeat runs step so many times, on connections of its own.
func (s *server) repeat(ctx context.Context, n int, step func(*client) error) error {
	l, err := s.load()
	if err != nil {
		return err
	}
	defer l.close()
	_, err = l.until(ctx, times(n), step)
	return err
}

// until has every client repeat step, and returns how often they did in all.
func (l load) until(ctx context.Context, done func() bool, step func(*client) error) (int, error) {
	var count atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range l.clients {
		group.Go(func() error {
			for ; ctx.Err() == nil && !done(); count.Add(1) {
				if err := step(c); err != nil {
					return fmt.Errorf("%s: %w", l.server.name, err)
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return int(count.Load()), err
}

func after(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().After(end) }
}

func times(n int) func() bool {
	var begun atomic.Int64
	return func() bool { return begun.Add(1) > int64(n) }
}

// openSessions gives each client a session of its own.
func (l load) openSessions() error {
	for _, c := range l.clients {
		if err := c.open(); err != nil {
			return fmt.Errorf("%s: %w", l.server.name, err)
		}
	}
	return nil
}

// cpuEach returns the seconds of the server's CPU that one step takes.
func (l load) cpuEach(ctx context.Context, done func() bool, step func(*client) error) (float64, error) {
	return cpuEach(l.server.PID(), func() (int, error) { return l.until(ctx, done, step) })
}
