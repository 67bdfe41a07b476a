package session

import (
	"context"
	"errors"
	"math"
)

// General names the stream that carries what belongs to no call: the GET stream.
// Every other stream belongs to one POST and is named after its lease.
const General = "g"

// Unread asks [Log.Claim] for the first kept event that no reader has been given.
const Unread uint64 = math.MaxUint64

// The answers of a Log. Any other error means that it could not answer.
var (
	ErrNoEvent     = errors.New("no such event, or the events after it are no longer kept")
	ErrSuperseded  = errors.New("the stream has a newer reader")
	ErrStreamEnded = errors.New("the stream has ended")
)

// Entry is what a writer adds to a stream.
type Entry struct {
	// Data is one JSON-RPC message, or empty for an entry that only takes a number.
	Data []byte
	// Pending, unless empty, replaces the stream's note of the requests that it
	// has yet to answer. A reader needs it to fail them if the writer dies.
	Pending []byte
	// Last ends the stream.
	Last bool
}

// Event is an entry as a reader gets it. A stream numbers its events from 1.
type Event struct {
	Seq  uint64
	Data []byte
}

// Page is the part of a stream that follows a cursor.
type Page struct {
	Events []Event
	// Ended is set if the stream's last event is in Events or came before them.
	Ended bool
	// Pending is the latest [Entry.Pending].
	Pending []byte
}

// Log keeps the recent events of each session's streams. A stream has at most
// one reader, the last to claim it, which is how each message goes to one
// connection only, whichever replicas the connections are on.
//
// A Log is bounded. It forgets oldest first, but never the event just added, and
// may forget a stream altogether once it has ended and has no event left. Every
// method is atomic and safe to call from any goroutine. Callers do not change
// the bytes that they pass or get.
//
// A Log that can see the Store's records may refuse, with ErrNotFound, to start a
// stream for a session that has none.
type Log interface {
	// Append adds an entry, starting the stream if need be, or fails with
	// ErrStreamEnded. claimed says whether the stream has ever had a reader.
	Append(ctx context.Context, session, stream string, e Entry) (seq uint64, claimed bool, err error)
	// Claim makes reader the stream's reader, and returns the cursor to read from:
	// after itself, unless that is Unread. Only with Unread does it start a stream.
	// It fails with ErrNoEvent, and changes nothing, if the stream is unknown,
	// after is past its end, or an event that follows after has been forgotten.
	Claim(ctx context.Context, session, stream, reader string, after uint64) (cursor uint64, err error)
	// Read returns all the events that follow after, without waiting. It fails
	// with ErrNoEvent as Claim does, and with ErrSuperseded for an older reader.
	Read(ctx context.Context, session, stream, reader string, after uint64) (Page, error)
	// Drop forgets all of a session's streams.
	Drop(ctx context.Context, session string) error
}

// LogLimits bounds a Log. A zero field takes its default.
type LogLimits struct {
	SessionEvents int // 4,096
	SessionBytes  int // 8 MiB
	TotalBytes    int // 128 MiB
}
