package session

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The log may forget, but only oldest first and only to keep its bounds, and it never hides a gap.
func TestMemoryLogKeepsItsBounds(t *testing.T) {
	type kept struct {
		session, stream string
		seq             uint64
		size            int
	}
	limits := LogLimits{SessionEvents: 4, SessionBytes: 2000, TotalBytes: 3000}
	rapid.Check(t, func(t *rapid.T) {
		log, ctx := NewMemoryLog(limits).(*memoryLog), t.Context()
		var model []kept
		newest := map[[2]string]uint64{}
		// trim forgets the oldest of the events that in selects, until they fit.
		trim := func(in func(kept) bool, maxEvents, maxBytes int) {
			for {
				events, bytes := 0, 0
				for _, e := range model {
					if in(e) {
						events, bytes = events+1, bytes+e.size
					}
				}
				if events <= 1 || events <= maxEvents && bytes <= maxBytes {
					return
				}
				i := slices.IndexFunc(model, in)
				model = slices.Delete(model, i, i+1)
			}
		}
		sessions, streams := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{General, "call"})
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				id, stream, size := sessions.Draw(t, "session"), streams.Draw(t, "stream"), rapid.IntRange(0, 3000).Draw(t, "size")
				newest[[2]string{id, stream}]++
				want := newest[[2]string{id, stream}]
				if seq, _, err := log.Append(ctx, id, stream, Entry{Data: make([]byte, size)}); err != nil || seq != want {
					t.Fatalf("Append = %d, %v; want %d", seq, err, want)
				}
				model = append(model, kept{id, stream, want, size + eventOverhead})
				trim(func(e kept) bool { return e.session == id }, limits.SessionEvents, limits.SessionBytes)
				trim(func(kept) bool { return true }, len(model), limits.TotalBytes)
			},
			"drop": func(t *rapid.T) {
				id := sessions.Draw(t, "session")
				_ = log.Drop(ctx, id)
				model = slices.DeleteFunc(model, func(e kept) bool { return e.session == id })
				maps.DeleteFunc(newest, func(key [2]string, _ uint64) bool { return key[0] == id })
			},
			"": func(t *rapid.T) {
				for key, last := range newest {
					have := uint64(len(slices.DeleteFunc(slices.Clone(model), func(e kept) bool { return [2]string{e.session, e.stream} != key })))
					if _, err := log.Claim(ctx, key[0], key[1], "r", last-have-1); last > have && !errors.Is(err, ErrNoEvent) {
						t.Fatalf("%v: a claim across a gap: %v", key, err)
					}
					_, _ = log.Claim(ctx, key[0], key[1], "r", last-have)
					if page, err := log.Read(ctx, key[0], key[1], "r", last-have); err != nil || uint64(len(page.Events)) != have {
						t.Fatalf("%v: read %d events, %v; want %d", key, len(page.Events), err, have)
					}
				}
			},
		})
	})
}

func TestMemoryLogKeepsNothingOfAnEndedSession(t *testing.T) {
	ctx := t.Context()
	log := NewMemoryLog(LogLimits{SessionEvents: 2}).(*memoryLog)
	manager, _ := NewManager(Config{Backend: Backend{Log: log}})
	defer manager.Close()
	record, _ := manager.Create(ctx, Record{})
	for range 100 {
		lease, _ := manager.Hold(ctx, record.ID, "", Quota{})
		_, _, _ = lease.Append(Entry{Data: []byte("response"), Last: true})
		lease.Release()
	}
	if streams := len(log.sessions[record.ID].streams); streams != 2 {
		t.Errorf("%d streams are kept for 2 events", streams)
	}

	late, _ := manager.Hold(ctx, record.ID, "", Quota{})
	_, _ = manager.Terminate(ctx, record.ID)
	_, _, _ = late.Append(Entry{Data: []byte("after the end")})
	late.Release()
	wantEmpty := func() {
		t.Helper()
		if len(log.sessions)+log.order.Len()+log.bytes+len(manager.busy) != 0 {
			t.Errorf("left over: %d sessions, %d events, %d bytes, %d busy", len(log.sessions), log.order.Len(), log.bytes, len(manager.busy))
		}
	}
	wantEmpty()
	if err := manager.Send(ctx, record.ID, []byte("later still")); !errors.Is(err, ErrNotFound) {
		t.Errorf("Send: %v, want ErrNotFound", err)
	}
	wantEmpty()
}
