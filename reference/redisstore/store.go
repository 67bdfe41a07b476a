package redisstore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// These bound how long one command keeps every other replica waiting.
const (
	renewBatch = 256
	scanBatch  = 1000
)

type store struct{ *Redis }

func (s store) Create(ctx context.Context, r session.Record) ([]session.Ended, error) {
	record, topics, err := encodeRecord(r)
	if err != nil {
		return nil, err
	}
	results, err := s.run(ctx, storeScript, "create", r.ID, r.Owner, record, topics)
	return decodeEnded(results), err
}

func (s store) Get(ctx context.Context, id string) (session.Record, error) {
	r, _, err := s.get(ctx, id)
	return r, err
}

func (s store) get(ctx context.Context, id string) (r session.Record, edits string, err error) {
	results, err := s.run(ctx, storeScript, "get", id)
	if err != nil {
		return r, "", err
	}
	r, err = decodeRecord(results[0])
	return r, results[1], err
}

func (s store) Update(ctx context.Context, id string, change func(*session.Record) error) error {
	for ctx.Err() == nil {
		r, edits, err := s.get(ctx, id)
		if err != nil {
			return err
		}
		if err := change(&r); err != nil {
			return err
		}
		record, topics, err := encodeRecord(r)
		if err != nil {
			return err
		}
		if _, err := s.run(ctx, storeScript, "replace", id, edits, record, topics); !errors.Is(err, errConflict) {
			return err
		}
	}
	return ctx.Err()
}

func (s store) Delete(ctx context.Context, id string) (session.Ended, error) {
	results, err := s.run(ctx, storeScript, "delete", id)
	if err != nil {
		return session.Ended{}, err
	}
	return decodeEnded(results)[0], nil
}

func (s store) Hold(ctx context.Context, lease session.LeaseID, owner string) (session.Record, error) {
	results, err := s.run(ctx, storeScript, "hold", lease.Session, lease.Name, s.opts.Lease.Microseconds(), owner)
	if err != nil {
		return session.Record{}, err
	}
	return decodeRecord(results[0])
}

func (s store) Renew(ctx context.Context, leases []session.LeaseID) ([]string, error) {
	var missing []string
	for batch := range slices.Chunk(leases, renewBatch) {
		args := []any{s.opts.Lease.Microseconds()}
		for _, lease := range batch {
			args = append(args, lease.Session, lease.Name)
		}
		results, err := s.run(ctx, storeScript, "renew", args...)
		if err != nil {
			return missing, err
		}
		missing = append(missing, results...)
	}
	return missing, nil
}

func (s store) Release(ctx context.Context, lease session.LeaseID) error {
	_, err := s.run(ctx, storeScript, "release", lease.Session, lease.Name)
	return err
}

func (s store) Held(ctx context.Context, lease session.LeaseID) (bool, error) {
	results, err := s.run(ctx, storeScript, "held", lease.Session, lease.Name)
	return err == nil && results[0] == "true", err
}

func (s store) Expire(ctx context.Context, limit int) ([]session.Ended, time.Duration, error) {
	results, err := s.run(ctx, storeScript, "expire", limit)
	if err != nil {
		return nil, 0, err
	} else if results[0] == "never" {
		return nil, session.Never, nil
	}
	wait, err := strconv.ParseInt(results[0], 10, 64)
	return decodeEnded(results[1:]), time.Duration(wait) * time.Microsecond, err
}

func (s store) Count(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, s.opts.Timeout)
	defer cancel()
	n, err := s.client.ZCard(ctx, s.opts.Prefix+"idle").Result()
	return int(n), s.failure(err)
}

func (s store) Subscribers(ctx context.Context, topic string) ([]string, error) {
	scan := s.client.SScan(ctx, s.opts.Prefix+"topic:"+topic, 0, "", scanBatch).Iterator()
	ids := slices.Compact(slices.Sorted(scan.Vals(ctx))) // a scan may give a member twice
	return ids, s.failure(scan.Err())
}
