package redisstore

import (
	"context"
	"strconv"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

type log struct{ *Redis }

func (l log) Append(ctx context.Context, id, stream string, e session.Entry) (uint64, bool, error) {
	results, err := l.run(ctx, logScript, "append", id, stream, e.Data, e.Pending, e.Last)
	if err != nil {
		return 0, false, err
	}
	seq, err := strconv.ParseUint(results[0], 10, 64)
	return seq, results[1] == "true", err
}

func (l log) Claim(ctx context.Context, id, stream, reader string, after uint64) (uint64, error) {
	from := strconv.FormatUint(after, 10)
	if after == session.Unread {
		from = "unread"
	}
	results, err := l.run(ctx, logScript, "claim", id, stream, reader, from)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(results[0], 10, 64)
}

func (l log) Read(ctx context.Context, id, stream, reader string, after uint64) (session.Page, error) {
	results, err := l.run(ctx, logScript, "read", id, stream, reader, after)
	if err != nil {
		return session.Page{}, err
	}
	page := session.Page{Ended: results[0] == "true", Pending: []byte(results[1])}
	for _, data := range results[2:] {
		after++
		page.Events = append(page.Events, session.Event{Seq: after, Data: []byte(data)})
	}
	return page, nil
}

func (l log) Drop(ctx context.Context, id string) error {
	_, err := l.run(ctx, logScript, "drop", id)
	return err
}
