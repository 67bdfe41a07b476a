//go:build integration && unix

package redisstore_test

import (
	"context"
	"flag"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

var fullSoak = flag.Bool("soak", false, "soak for a minute with 10,000 notifications, not for 5 seconds with 1,000")

const (
	soakSessions = 10
	// Each session is sent a notification at most this often.
	soakPace  = 50 * time.Millisecond
	killEvery = 2 * time.Second
	downTime  = 300 * time.Millisecond
	soakLimit = 5 * time.Minute
)

// tally is what one session of the soak did and saw.
type tally struct {
	accepted, seen         []int64
	sent, resumed          int
	callsDone, callsFailed int
}

// TestSoak kills one of three replicas behind nginx, in turn, while sessions get numbered notifications and make calls.
func TestSoak(t *testing.T) {
	each := 100
	if *fullSoak {
		each = 1000
	}
	replicas := startRedis(t).serveThree("--redis-lease", "2s")
	balancer, _ := documentedNginx()
	url := startNginx(t, balancer, replicas)
	ctx, cancel := context.WithTimeout(t.Context(), soakLimit)
	defer cancel()

	tallies, started := make([]tally, soakSessions), time.Now()
	var sessions sync.WaitGroup
	for i := range tallies {
		c := openSession(t, url)
		c.ctx = ctx
		stream := c.get()
		c.push(0) // numbers start at 1; this one gives the client a place to resume from
		stream.next()
		sessions.Go(func() { tallies[i].run(t, c, stream, each) })
	}
	done := make(chan struct{})
	go func() { sessions.Wait(); close(done) }()
	kills := killInTurn(replicas, done)

	var sum tally
	var lost, repeated, disordered int
	for _, s := range tallies {
		distinct := slices.Compact(slices.Sorted(slices.Values(s.seen)))
		repeated += len(s.seen) - len(distinct)
		seen := slices.DeleteFunc(slices.Clone(s.seen), func(n int64) bool { return !slices.Contains(s.accepted, n) })
		for _, n := range s.accepted {
			if !slices.Contains(seen, n) {
				lost++
			}
		}
		for i := 1; i < len(seen); i++ {
			if seen[i] < seen[i-1] {
				disordered++
			}
		}
		sum = tally{
			append(sum.accepted, s.accepted...), append(sum.seen, s.seen...),
			sum.sent + s.sent, sum.resumed + s.resumed, sum.callsDone + s.callsDone, sum.callsFailed + s.callsFailed,
		}
	}
	t.Logf("%.0f s, %d kills, %d streams resumed", time.Since(started).Seconds(), kills, sum.resumed)
	t.Logf("notifications: %d sent, %d accepted, %d seen; %d lost, %d repeated, %d out of order", sum.sent, len(sum.accepted), len(sum.seen), lost, repeated, disordered)
	t.Logf("calls: %d completed, %d ended with an error because their replica was gone", sum.callsDone, sum.callsFailed)

	g := NewWithT(t)
	g.Expect(ctx.Err()).To(Succeed())
	g.Expect([]int{len(sum.accepted), lost, repeated, disordered}).To(Equal([]int{soakSessions * each, 0, 0, 0}))
	g.Expect([]int{kills, sum.resumed, sum.callsDone}).To(HaveEach(BeNumerically(">", 0)), "the soak must have tried something")
}

func killInTurn(replicas []*process, until <-chan struct{}) (kills int) {
	for tick := time.Tick(killEvery); ; kills++ {
		select {
		case <-until:
			return kills
		case <-tick:
		}
		victim := replicas[kills%len(replicas)]
		victim.kill()
		time.Sleep(downTime)
		victim.start()
	}
}

// lastNumber follows all others, so that a reader knows when to stop.
const lastNumber = 1 << 30

func (s *tally) run(t *testing.T, c client, stream *reply, notifications int) {
	var others sync.WaitGroup
	sending, stop := context.WithCancel(c.ctx)
	others.Go(func() {
		s.resumed = follow(t, c, stream, func(m gjson.Result) (more bool) {
			n := m.Get("params.uri").Int()
			if n != lastNumber {
				s.seen = append(s.seen, n)
			}
			return n != lastNumber
		})
	})
	others.Go(func() {
		for sending.Err() == nil {
			s.call(t, c)
		}
	})
	// A request that failed may have had its effect, so its number is not used again.
	for pace := time.Tick(soakPace); len(s.accepted) < notifications && c.ctx.Err() == nil; <-pace {
		if s.sent++; c.push(s.sent) {
			s.accepted = append(s.accepted, int64(s.sent))
		}
	}
	stop()
	for !c.push(lastNumber) && c.ctx.Err() == nil {
		time.Sleep(soakPace)
	}
	others.Wait()
}

// call checks that a call's progress has no gap, and that the call ends.
func (s *tally) call(t *testing.T, c client) {
	call := c.call("slow", `{"ms":500}`)
	messages := []gjson.Result{call.next()}
	if !messages[0].Get("method").Exists() { // no stream began
		call.drop()
		time.Sleep(soakPace)
		return
	}
	follow(t, c, call, func(m gjson.Result) (more bool) {
		messages = append(messages, m)
		return !m.Get("id").Exists()
	})
	steps, end := pluck(messages, "params.progress"), messages[len(messages)-1]
	switch {
	case slices.Equal(steps, tenSteps) && end.Get(resultText).Str == "waited 500 ms":
		s.callsDone++
	case slices.Equal(steps, tenSteps[:min(len(steps), 10)]) && end.Get("error").Exists():
		s.callsFailed++
	default:
		t.Errorf("a call had the steps %v and ended with %s", steps, end.Raw)
	}
}

// follow reads a stream as a client does, resuming it whenever it breaks.
func follow(t *testing.T, c client, stream *reply, take func(gjson.Result) (more bool)) (resumed int) {
	for c.ctx.Err() == nil {
		switch stream.status {
		case http.StatusOK:
			for m := stream.next(); m.Exists(); m = stream.next() {
				if !take(m) {
					stream.drop()
					return resumed
				}
			}
			resumed++
		case 0, http.StatusBadGateway, http.StatusServiceUnavailable:
		default:
			t.Errorf("resuming from %s got %d: %s", stream.lastID, stream.status, stream.last().Raw)
			return resumed
		}
		stream.drop()
		time.Sleep(2 * soakPace) // so that there is something to replay
		stream = c.resume(stream.lastID)
	}
	return resumed
}
