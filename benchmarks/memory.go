package main

import (
	"context"
	"net/http"
	"sync"
)

const (
	warmUpSessions = 1500
	batch          = 250
)

// growthEach returns by how many resident bytes a fresh server grows for each step.
// Sessions come and go first, so that the heap that any traffic needs is there already.
// Memory grows in jumps, one for each collection, so the figure is the mean of the
// readings in the second half, over which the heap doubles.
func growthEach(ctx context.Context, start starter, step func(*client) error, enough func(steps int, growth float64) bool) (float64, error) {
	s, err := start(ctx)
	if err != nil {
		return 0, err
	}
	defer s.Stop()
	if err := s.repeat(ctx, warmUpSessions, (*client).openAndDelete); err != nil {
		return 0, err
	}
	before, _, err := s.resident()
	if err != nil {
		return 0, err
	}
	var readings samples
	for steps := batch; ; steps += batch {
		if err := s.repeat(ctx, batch, step); err != nil {
			return 0, err
		}
		now, _, err := s.resident()
		if readings = append(readings, (now-before)/float64(steps)); err != nil || enough(steps, now-before) {
			return readings[len(readings)/2:].mean(), err
		}
	}
}

// idleMemory opens sessions until the server has grown by so many bytes, since no
// one number of sessions suits servers that are so far apart.
func idleMemory(ctx context.Context, start starter, limit int) (float64, error) {
	const most = 500_000
	return growthEach(ctx, start, (*client).open, func(steps int, growth float64) bool {
		return growth >= float64(limit) || steps >= most
	})
}

func streamMemory(ctx context.Context, start starter, count int) (float64, error) {
	var mu sync.Mutex
	var streams []*conn
	defer func() {
		for _, stream := range streams {
			stream.Close()
		}
	}()
	listen := func(c *client) error {
		if err := c.open(); err != nil {
			return err
		}
		stream, err := dial(c.endpoint.String())
		if err != nil {
			return err
		}
		mu.Lock()
		streams = append(streams, stream)
		mu.Unlock()
		return stream.openStream(http.MethodGet, c.session, "")
	}
	return growthEach(ctx, start, listen, func(steps int, _ float64) bool { return steps >= count })
}
