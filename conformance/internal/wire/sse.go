package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/r3labs/sse/v2"
)

// Event is one frame of an event stream, with only the fields that it really had.
type Event struct {
	At      time.Time
	ID      string
	HasID   bool
	Name    string
	Data    string
	HasData bool
	// Retry is as it was sent, digits or not.
	Retry      string
	Comment    string
	HasComment bool
}

// CarriesMessage reports whether a client would read the event's data as a JSON-RPC message.
func (e Event) CarriesMessage() bool {
	return strings.TrimSpace(e.Data) != "" && (e.Name == "" || e.Name == "message")
}

// readEvents parses a stream by the WHATWG rules, until it ends or emit fails.
func readEvents(stream io.Reader, emit func(Event) error) error {
	source := &lineFeeds{from: stream}
	frames := sse.NewEventStreamReader(source, maxEventBytes)
	for first := true; ; first = false {
		frame, err := frames.ReadEvent()
		if errors.Is(err, bufio.ErrTooLong) {
			return errEventTooLarge
		}
		if err != nil {
			return source.err
		}
		// The frame reader hands over an unfinished frame at the end, of which a client heeds only a whole retry line.
		if bytes.HasSuffix(frame, []byte(endMark)) {
			if retry := parseFrame(string(frame[:bytes.LastIndexByte(frame, '\n')+1])).Retry; retry != "" {
				return cmp.Or(emit(Event{At: time.Now(), Retry: retry}), source.err)
			}
			return source.err
		}
		text := string(frame)
		if first {
			text = strings.TrimPrefix(text, "\uFEFF")
		}
		if event := parseFrame(text); event != (Event{}) {
			event.At = time.Now()
			if err := emit(event); err != nil {
				return err
			}
		}
	}
}

func parseFrame(frame string) Event {
	var event Event
	var data []string
	for line := range strings.SplitSeq(frame, "\n") {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
		case field == "":
			event.Comment, event.HasComment = value, true
		case field == "data":
			data = append(data, value)
		case field == "event":
			event.Name = value
		case field == "id" && !strings.Contains(value, "\x00"):
			event.ID, event.HasID = value, true
		case field == "retry":
			event.Retry = value
		}
	}
	event.Data, event.HasData = strings.Join(data, "\n"), len(data) > 0
	return event
}

// endMark cannot occur in what lineFeeds passes on.
const endMark = "\r"

// lineFeeds turns CR and CRLF into LF, because the frame reader misses a blank
// line made of LF then CR. It ends the stream with endMark, however it ended.
type lineFeeds struct {
	from    io.Reader
	afterCR bool
	ended   bool
	err     error // why the stream ended; nil for a clean end
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	if l.ended {
		return copy(p, endMark), io.EOF
	}
	n, err := l.from.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !l.afterCR:
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	if l.ended = err != nil; !errors.Is(err, io.EOF) {
		l.err = err
	}
	return len(kept), nil
}
