package wire

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	defaultRetry = 200 * time.Millisecond
	// shortestRetry keeps "retry: 0" from turning the client into a load test.
	shortestRetry = 20 * time.Millisecond
)

// RetryDelay is the newest valid retry field on this connection.
func (x *Exchange) RetryDelay() (time.Duration, bool) {
	for _, event := range slices.Backward(x.Events()) {
		if milliseconds, err := strconv.ParseUint(event.Retry, 10, 32); err == nil {
			return time.Duration(milliseconds) * time.Millisecond, true
		}
	}
	return 0, false
}

// ClosedForPolling reports whether the server closed this stream, in good order, after an event ID and before any response.
func (x *Exchange) ClosedForPolling() bool {
	closed := x.OK() && x.Ended() && !x.Dropped() && x.Err() == nil
	return closed && x.LastEventID() != "" && x.Response().From != x
}

// Resumptions are the GETs with which the client resumed this stream by itself.
func (x *Exchange) Resumptions() []*Exchange { return slices.Clip(read(x, &x.resumptions)) }

// resume polls a stream that the server closed before its response, as a real
// client would, so that no check has to care whether a server does that.
func (c *Client) resume(ctx context.Context, origin *Exchange) {
	lastID, delay := origin.LastEventID(), defaultRetry
	if origin.Request.Resume == nil || lastID == "" {
		return
	}
	for last := origin; !origin.Response().Exists(); {
		// A 409 means that the server has not yet noticed the close.
		if open := last.OK() && last.IsStream(); !open && last.Status() != http.StatusConflict {
			return
		}
		if retry, given := last.RetryDelay(); given {
			delay = max(retry, shortestRetry)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		lastID = cmp.Or(last.LastEventID(), lastID)
		last = c.continueStream(ctx, origin, lastID)
	}
}

// continueStream returns once the GET has ended.
func (c *Client) continueStream(ctx context.Context, origin *Exchange, lastID string) *Exchange {
	request := origin.Request.Resume(origin, lastID)
	request.OnMessage = func(message Message) {
		origin.update(func() { origin.messages = append(origin.messages, message) })
		if origin.Request.OnMessage != nil {
			origin.Request.OnMessage(message)
		}
	}
	next := c.Start(ctx, request)
	origin.update(func() { origin.resumptions = append(origin.resumptions, next) })
	next.AwaitEnd(24 * time.Hour)
	return next
}
