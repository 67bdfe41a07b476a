package checks

import (
	"cmp"
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

const (
	sharedReplicas = "shared"
	stickyReplicas = "sticky"

	sharingCheck = "replica.served-or-404"
)

var replicaChecks = slices.Concat(replicaSessions, replicaStreams)

var replicaSessions = []*Check{
	{
		ID: sharingCheck, Level: Practice, Revisions: Handshake, Needs: NeedsSession | NeedsReplicas,
		Title: "Another instance serves a session or answers 404", Cause: causeDeadID, After: []string{"session.unknown-id-404"},
		Method: "Opens a session on one instance and uses it on the other. It should be served there or get 404, and still work on the first.",
		Why:    "A client that a load balancer moves can recover from 404 by starting over. From any other error it cannot.",
		Legal:  "Shared sessions and sticky routing both pass, and the profile says which it is. Replication may take a moment.",
		Fix:    "Share all of a session's state, the finished handshake included, or none of it. Answer 404 to an ID that this instance cannot serve, and leave the session alone.",
		Run: func(t *T) {
			s := t.Open()
			there := reachReplica(t, s)
			// Many servers answer ping even in a session whose handshake they have not seen.
			if list := t.DeclaredList(); there.Served() && list != "" && s.Request(list, nil).Served() {
				there = t.RetryFor(graceWithinTTL(t), func() *wire.Exchange { return s.Request(list, nil, OnReplica) }, BeServed)
			}
			home := s.Ping()
			if isNotFound(home) && mayHaveExpired(t, home) {
				t.Inconclusivef("the session expired before the check ended")
			}
			learnSharing(t, s, there)
			t.Expect(there).To(BeServed.Or(HaveStatus(404)), "%s on the other instance", there.Request.RPCMethod())
			if !home.Served() {
				t.Cite(home).Suspectf("after a request to the other instance, a ping on the first got %v, want a result", home)
			}
		},
	},
	{
		ID: "replica.ids-unique", Level: Should, Revisions: Handshake, Needs: NeedsSession | NeedsReplicas,
		Title:  "Two instances never issue the same session ID",
		Spec:   specSessions,
		Method: "Opens four sessions on each instance, and compares their IDs with all that the other has issued in the run.",
		Why:    "A client that a load balancer moves would land in somebody else's session.",
		Legal:  "A prefix for each instance is fine.",
		Fix:    "Take IDs from the system's secure random source, not from a counter or a generator that each process seeds alike.",
		Run: func(t *T) {
			var made []*wire.Exchange
			for range 4 {
				for _, instance := range []Option{OnPrimary, OnReplica} {
					s := t.Client(instance)
					x := s.Initialize()
					if x.IssuedID() == "" {
						t.Cite(x).Inconclusivef("could not open a session: initialize got %v", x)
					}
					if made = append(made, x); t.FirstIssuer(x.IssuedID()) != x.Request.URL {
						t.Cite(x).Given(made...).Flagf("an instance issued a session ID that the other had issued before, want each ID once")
					}
					leave(t, s)
				}
			}
		},
	},
	{
		ID: "replica.delete-seen-everywhere", Level: Must, Revisions: Handshake, Needs: NeedsSession | NeedsReplicas,
		Title: "A deleted session gets 404 on every instance",
		Spec:  specSessions, Cause: causeDeadID, After: []string{sharingCheck},
		Method: "Uses a session on both instances, deletes it on one, and pings both. Both must answer 404. Then the same with the other instance.",
		Why:    "A session that its user ended stays usable for as long as requests reach the instance that missed the DELETE.",
		Legal:  "Replication may take a few seconds. Instances that share no sessions are skipped. The two URLs are taken for one server on your word.",
		Fix:    "Look a session up in the shared store on every request, or tell the other instances to drop their copy when it ends.",
		Run: func(t *T) {
			needSharedSessions(t)
			for _, instances := range [][2]Option{{OnPrimary, OnReplica}, {OnReplica, OnPrimary}} {
				s := onBothInstances(t, t.Client().Open())
				t.Delete(s, instances[0])
				for i, which := range []string{"the instance that had the DELETE", "the other instance"} {
					x := t.RetryFor(t.Patience(), func() *wire.Exchange { return s.Ping(instances[i]) }, HaveStatus(404))
					t.Expect(x).To(HaveStatus(404), "on %s, POST with a deleted session's ID", which)
				}
			}
		},
	},
	{
		ID: "replica.activity-seen-everywhere", Level: Practice, Revisions: Handshake, Needs: NeedsSession | NeedsTTL | NeedsReplicas,
		Title: "Use on one instance renews a session on all", Uses: expiry, After: []string{sharingCheck},
		Method: "Under an idle TTL, opens a session on one instance and uses it only on the other for twice the TTL. Both should still serve it.",
		Why:    "The instance that opened a session would otherwise end it while its client is at work on another.",
		Legal:  "Instances that share no sessions are skipped, as is an absolute TTL.",
		Fix:    "Keep the deadline in the shared store and move it there on every request, instead of running a timer in the process that opened the session.",
		Run: func(t *T) {
			needSharedSessions(t)
			e := underIdleTTL(t)
			last := cmp.Or(e.onReplica.lost, e.backOnPrimary)
			if !last.Served() && (e.onReplica.lostInAGap(e.ttl) || e.onReplica.served == nil) {
				t.Inconclusivef("the session was lost before the other instance could renew it")
			}
			t.Expect(last).To(BeServed, "in a session kept in use on the other instance, a ping")
		},
	},
}

// learnSharing takes being served on the other instance for sharing, unless a made-up ID is served there too.
func learnSharing(t *T, s *Session, there *wire.Exchange) {
	mode := stickyReplicas
	if there.Served() {
		if t.ResultOf("session.unknown-id-404").IsFinding() && s.Ping(OnReplica, WithSessionID(madeUpID(t, s))).Served() {
			t.Skipf("the other instance serves any session ID (see session.unknown-id-404)")
		}
		mode = sharedReplicas
	}
	t.Learn(func(p *reports.Profile) { p.Replicas = mode })
}

// reachReplica pings the other instance, and allows a moment for the session to arrive there.
func reachReplica(t *T, s *Session) *wire.Exchange {
	return t.RetryFor(graceWithinTTL(t), func() *wire.Exchange { return s.Ping(OnReplica) }, BeServed)
}

// needSharedSessions ends a check, which must come after sharingCheck, unless both instances serve a session.
func needSharedSessions(t *T) {
	switch result := t.ResultOf(sharingCheck); {
	case t.Profile().Replicas == stickyReplicas || result == reports.Skip:
		t.Skipf("the instances were not seen to share sessions")
	case result != reports.Pass:
		t.Blockedf(sharingCheck, "could not tell whether the instances share sessions")
	}
}

// onBothInstances returns the session once each instance has served it.
func onBothInstances(t *T, s *Session) *Session {
	s.Ping()
	if x := reachReplica(t, s); !x.Served() {
		t.Cite(x).Inconclusivef("a new session's ping on the other instance got %v", x)
	}
	return s
}
