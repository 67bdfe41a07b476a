package session

import "time"

// entry is a session in a memoryStore. There may be millions, so it is small.
type entry struct {
	id, owner string
	created   time.Time
	// rest is read for the record's other fields. It is never changed, and entries may share it.
	rest *Record

	deadline time.Duration // since the store's epoch
	leases   []string      // none exactly when the entry is in the idle queue
	places   [2]place      // in each of the store's queues
}

func (e *entry) record() Record {
	r := *e.rest
	r.ID, r.Owner, r.Created = e.id, e.owner, e.created
	return r
}

func (e *entry) isIdle() bool { return len(e.leases) == 0 }

// spares are entries that hold no session. They are made in blocks, which the collector
// reads in order: entries made one by one would have it follow the queues all over memory.
type spares struct{ queue }

func (s *spares) take() *entry {
	if s.back == nil {
		block := make([]entry, 512)
		for i := range block {
			s.push(&block[i])
		}
	}
	e := s.back
	s.remove(e)
	return e
}

func (s *spares) give(e *entry) {
	*e = entry{}
	s.push(e)
}

// introductions has what recent clients said of themselves in initialize.
// A server meets few kinds of client, so most sessions can share it.
type introductions map[introduction]*Record

type introduction struct {
	revision, capabilities string
	client                 Client
}

const maxIntroductions = 64

// restOf returns an entry's rest for r.
func (known introductions) restOf(r Record) *Record {
	r.ID, r.Owner, r.Created = "", "", time.Time{}
	if r.LogLevel != "" || r.Subscriptions != nil || r.Values != nil {
		return new(r.clone())
	}
	key := introduction{r.Revision, string(r.Capabilities), r.Client}
	if known[key] == nil {
		if len(known) == maxIntroductions {
			clear(known)
		}
		known[key] = new(r)
	}
	return known[key]
}

// queue is a list whose links are in the entries, at places[which].
type queue struct {
	which       int
	front, back *entry
}

type place struct{ before, after *entry }

func (q *queue) push(e *entry) {
	e.places[q.which] = place{before: q.back}
	if q.back == nil {
		q.front = e
	} else {
		q.back.places[q.which].after = e
	}
	q.back = e
}

func (q *queue) remove(e *entry) {
	p := e.places[q.which]
	if p.before == nil {
		q.front = p.after
	} else {
		p.before.places[q.which].after = p.after
	}
	if p.after == nil {
		q.back = p.before
	} else {
		p.after.places[q.which].before = p.before
	}
	e.places[q.which] = place{}
}
