package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/mcp-conform/mcp-conform/fixtures/servers"
	"github.com/mcp-conform/mcp-conform/internal/demotools"
	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Sessions opened over HTTP fall due as slowly as they came. To have them fall due
// together, these measurements fill a store first, and then start a server on it
// in this process.

// dueStore returns a store whose sessions have all outlived the TTL.
func dueStore(ctx context.Context, size int, ttl time.Duration) (session.Store, error) {
	store := session.NewMemoryStore(session.Policy{TTL: ttl})
	for range size {
		if _, err := store.Create(ctx, session.Record{ID: session.HexID(), Revision: revision}); err != nil {
			return nil, err
		}
	}
	time.Sleep(ttl)
	return store, ctx.Err()
}

// expiryCost returns the seconds of CPU that the end of one session takes, over several stores of one size.
func expiryCost(ctx context.Context, size, stores int) (float64, error) {
	var total float64
	for range stores {
		store, err := dueStore(ctx, size, time.Nanosecond)
		if err != nil {
			return 0, err
		}
		if size > fewSessions {
			runtime.GC() // a collection that the filling set off is no cost of expiry
		}
		each, err := cpuEach(os.Getpid(), func() (int, error) { return size, expireAll(ctx, store) })
		if err != nil {
			return 0, err
		}
		total += each
	}
	return total / float64(stores), nil
}

func expireAll(ctx context.Context, store session.Store) error {
	s, err := reference.New(reference.Options{Backend: session.Backend{Store: store}})
	if err != nil {
		return err
	}
	defer s.Close()
	left, err := s.ActiveSessions(ctx) // which first ends those that are due
	if err == nil && left > 0 {
		err = fmt.Errorf("%d sessions outlived their TTL", left)
	}
	return err
}

// sweep holds the seconds that calls took while all other sessions expired, and afterwards.
type sweep struct {
	took               time.Duration
	during, afterwards samples
}

// heldStore lets nothing expire until start is closed.
type heldStore struct {
	session.Store
	start chan struct{}
}

func (s heldStore) Expire(ctx context.Context, limit int) ([]session.Ended, time.Duration, error) {
	select {
	case <-s.start:
		return s.Store.Expire(ctx, limit)
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
}

func callDuringSweep(ctx context.Context, size int) (result sweep, err error) {
	due, err := dueStore(ctx, size, 2*time.Second)
	if err != nil {
		return result, err
	}
	store := heldStore{due, make(chan struct{})}
	s, stop, err := serveHere(ctx, store)
	if err != nil {
		return result, err
	}
	defer stop()
	l, err := s.load()
	if err != nil {
		return result, err
	}
	defer l.close()
	if err := l.openSessions(); err != nil {
		return result, err
	}

	began := time.Now()
	close(store.start)
	result.during, err = l.timeCalls(ctx, func() bool {
		left, _ := store.Count(ctx) // memory cannot fail
		return left <= clients
	})
	if result.took = time.Since(began); err == nil {
		result.afterwards, err = l.timeCalls(ctx, after(result.took))
	}
	return result, err
}

func serveHere(ctx context.Context, store session.Store) (s *server, stop func(), err error) {
	mcp, err := reference.New(reference.Options{Backend: session.Backend{Store: store}})
	if err != nil {
		return nil, nil, err
	}
	demotools.Register(mcp)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		mcp.Close()
		return nil, nil, err
	}
	ctx, stop = context.WithCancel(ctx)
	go func() { _ = mcp.Serve(ctx, listener) }() // the clients report a server that fails
	return &server{Server: &servers.Server{URL: "http://" + listener.Addr().String() + reference.Endpoint}, name: "reference"}, stop, nil
}

// timeCalls returns the seconds that each call took. There is at least one.
func (l load) timeCalls(ctx context.Context, done func() bool) (all samples, err error) {
	var mu sync.Mutex
	first := times(1)
	_, err = l.until(ctx, func() bool { return first() && done() }, func(c *client) error {
		began := time.Now()
		err := c.echo()
		took := time.Since(began)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, took.Seconds())
		return err
	})
	return all, err
}
