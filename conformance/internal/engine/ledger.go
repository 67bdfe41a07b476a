package engine

import (
	"cmp"
	"sync"
)

// ledger counts the sessions that a run was given, and knows which may still be live.
type ledger struct {
	mu   sync.Mutex
	live map[string]bool
	// issuers has the URL that first issued each ID.
	issuers map[string]string
	// unanswered counts the clean-up DELETEs in a row that hung.
	unanswered int
}

func newLedger() *ledger { return &ledger{live: map[string]bool{}, issuers: map[string]string{}} }

func (l *ledger) opened(id, url string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live[id], l.issuers[id] = true, cmp.Or(l.issuers[id], url)
}

// FirstIssuer is the URL, the target's or its replica's, that first issued a session ID in this run.
func (t *T) FirstIssuer(id string) string {
	l := t.run.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.issuers[id]
}

func (l *ledger) closed(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live[id] = false
}

// liveIDs are those not known to have ended.
func (l *ledger) liveIDs() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ids []string
	for id, live := range l.live {
		if live {
			ids = append(ids, id)
		}
	}
	return ids
}

func (l *ledger) sessions() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.live)
}

func (l *ledger) answered(promptly bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unanswered++; promptly {
		l.unanswered = 0
	}
}

// hopeless reports whether waiting for more DELETEs would only keep the user waiting.
func (l *ledger) hopeless() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unanswered >= 32
}
