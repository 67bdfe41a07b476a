package engine

import (
	"fmt"
	"strings"
)

// Needs is a set of conditions without which a check is skipped.
type Needs uint

// The probe detects the first three; the user's flags supply the rest.
const (
	NeedsSession Needs = 1 << iota
	NeedsGetStream
	NeedsEventIDs
	NeedsTTL
	// NeedsTTLOrSearch is met by --find-ttl as well as by --ttl.
	NeedsTTLOrSearch
	NeedsCap
	NeedsSlowTool
	NeedsPushTool
	NeedsAskTool
	NeedsAuth
	NeedsTwoUsers
	NeedsReplicas
	NeedsLong
)

type need struct {
	bit  Needs
	name string
	// flag is empty for what the server has or lacks; lack then says so.
	flag, lack string
	met        func(s *Settings, f *Facts) bool
}

var needs = []need{
	{NeedsSession, "session", "", "the server issues no session ID", func(_ *Settings, f *Facts) bool { return f.Sessions }},
	{NeedsGetStream, "get-stream", "", "the server offers no GET stream", func(_ *Settings, f *Facts) bool { return f.GetStream }},
	{NeedsEventIDs, "event-ids", "", "the server sent no event IDs", func(_ *Settings, f *Facts) bool { return f.EventIDs }},
	{NeedsTTL, "ttl", "--ttl", "", func(s *Settings, _ *Facts) bool { return s.TTL > 0 }},
	{NeedsTTLOrSearch, "ttl", "--ttl", "", func(s *Settings, _ *Facts) bool { return s.TTL > 0 || s.FindTTL > 0 }},
	{NeedsCap, "cap", "--fill-cap", "", func(s *Settings, _ *Facts) bool { return s.Cap > 0 }},
	{NeedsSlowTool, "tool", "--slow-tool", "", func(s *Settings, _ *Facts) bool { return s.SlowTool.Name != "" }},
	{NeedsPushTool, "push", "--push-tool", "", func(s *Settings, _ *Facts) bool { return s.PushTool.Name != "" }},
	{NeedsAskTool, "ask", "--ask-tool", "", func(s *Settings, _ *Facts) bool { return s.AskTool.Name != "" }},
	{NeedsAuth, "auth", "--token", "", func(s *Settings, _ *Facts) bool { return s.Header.Get("Authorization") != "" }},
	{NeedsTwoUsers, "two-users", "--other-token", "", func(s *Settings, _ *Facts) bool { return s.OtherToken != "" }},
	{NeedsReplicas, "replicas", "--replica", "", func(s *Settings, _ *Facts) bool { return s.Replica != "" }},
	{NeedsLong, "long", "--long", "", func(s *Settings, _ *Facts) bool { return s.Long }},
}

// Names lists the needs as users see them.
func (n Needs) Names() []string {
	names := []string{}
	for _, need := range needs {
		if n&need.bit != 0 {
			names = append(names, need.name)
		}
	}
	return names
}

// Flags lists the flags that supply the needs.
func (n Needs) Flags() []string {
	var flags []string
	for _, need := range needs {
		if n&need.bit != 0 && need.flag != "" {
			flags = append(flags, need.flag)
		}
	}
	return flags
}

// unmetNeeds returns the skip that a check's needs call for, or nil.
func (r *run) unmetNeeds(check *Check, facts *Facts) *verdict {
	// A modern check can only need a session of the server's other era.
	sessionFacts := facts
	if facts.Revision == July2026 {
		sessionFacts = r.server.Handshake
	}
	var missing Needs
	for _, need := range needs {
		switch {
		case check.Needs&need.bit == 0:
		case need.flag != "":
			if !need.met(&r.settings, facts) {
				missing |= need.bit
			}
		case sessionFacts == nil:
			return skip("the server speaks only " + July2026 + ", which has no sessions")
		case sessionFacts.broken != nil || need.met(&r.settings, sessionFacts):
		case need.bit == NeedsEventIDs && r.settings.SlowTool.Name == "" && !sessionFacts.RepliesStream:
			missing |= NeedsSlowTool // event IDs may yet show on a reply that streams
		default:
			return skip(need.lack)
		}
	}
	if flags := missing.Flags(); len(flags) > 0 {
		return skip("needs "+strings.Join(flags, " and "), flags...)
	}
	if held := check.sessionsHeld(); facts.Sessions && held > r.settings.SessionBudget {
		return skip(fmt.Sprintf("needs %d sessions at once, and the budget is %d", held, r.settings.SessionBudget), "--session-budget")
	}
	return nil
}
