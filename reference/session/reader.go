package session

import (
	"errors"
	"io"
	"slices"
	"time"
)

// Reader follows one stream of a session, whichever replica writes it.
type Reader struct {
	lease  *Lease
	stream string
	cursor uint64
	ended  bool
	wake   chan struct{}
	// orphaned returns the error responses for the requests of a writer that died.
	orphaned func(pending []byte) [][]byte
}

// Follow takes a stream over from its earlier reader, and reads on from the event
// numbered after, or from [Unread]. It fails with ErrNoEvent as [Log.Claim] does.
//
// If the writer of a call's stream loses its lease without ending the stream,
// the Reader ends it with the messages that orphaned makes of [Entry.Pending].
func (l *Lease) Follow(stream string, after uint64, orphaned func(pending []byte) [][]byte) (*Reader, error) {
	m := l.manager
	r := &Reader{lease: l, stream: stream, wake: make(chan struct{}, 1), orphaned: orphaned}
	l.Listen(func(s Signal) {
		if s.Kind == Resync || s.Kind == Wake && s.Key == stream {
			nudge(r.wake)
		}
	})
	var err error
	if r.cursor, err = m.log.Claim(l.ctx, l.id.Session, stream, l.id.Name, after); err != nil {
		return nil, err
	}
	// The earlier reader wakes to find itself superseded.
	m.warn("wake stream", m.bus.Publish(l.ctx, Signal{Kind: Wake, Session: l.id.Session, Key: stream}))
	return r, nil
}

// Stream is the name of the stream.
func (r *Reader) Stream() string { return r.stream }

// Cursor is the number of the last event that Next has read, or of the one before the first.
func (r *Reader) Cursor() uint64 { return r.cursor }

// Next waits for events that hold a message, and returns none if patience runs out
// first. It fails with io.EOF at the end of the stream, ErrSuperseded, ErrNoEvent if
// the reader fell behind what the log keeps, or the error of the lease's context.
// It waits out a backend that is down.
func (r *Reader) Next(patience time.Duration) ([]Event, error) {
	m, deadline := r.lease.manager, time.Now().Add(patience)
	for checkWriter := true; !r.ended; {
		page, err := r.read(checkWriter)
		if errors.Is(err, ErrSuperseded) || errors.Is(err, ErrNoEvent) {
			return nil, err
		}
		m.warn("read stream", err)
		if r.ended = page.Ended; len(page.Events) > 0 {
			r.cursor = page.Events[len(page.Events)-1].Seq
		}
		if events := slices.DeleteFunc(page.Events, func(e Event) bool { return len(e.Data) == 0 }); len(events) > 0 {
			return events, nil
		}
		wait := time.Until(deadline)
		switch {
		case r.ended:
			return nil, io.EOF
		case wait <= 0:
			return nil, nil
		case err != nil || r.stream != General: // no signal tells of a recovery or a death
			wait = min(wait, m.renewEvery)
		}
		select {
		case <-r.lease.ctx.Done():
			return nil, r.lease.ctx.Err()
		case <-r.wake:
			checkWriter = false
		case <-time.After(wait):
			checkWriter = true
		}
	}
	return nil, io.EOF
}

func (r *Reader) read(checkWriter bool) (Page, error) {
	l, m := r.lease, r.lease.manager
	read := func() (Page, error) { return m.log.Read(l.ctx, l.id.Session, r.stream, l.id.Name, r.cursor) }
	page, err := read()
	if err != nil || page.Ended || len(page.Events) > 0 || r.stream == General || !checkWriter {
		return page, err
	}
	if held, err := m.store.Held(l.ctx, LeaseID{l.id.Session, r.stream}); err != nil || held {
		return page, err
	}
	// A writer ends its stream before it lets go, so if it finished just now, Append refuses.
	messages := r.orphaned(page.Pending)
	for i, message := range messages {
		_, _, err := m.log.Append(l.ctx, l.id.Session, r.stream, Entry{Data: message, Last: i == len(messages)-1})
		if err != nil && !errors.Is(err, ErrStreamEnded) {
			return Page{}, err
		}
	}
	return read()
}
