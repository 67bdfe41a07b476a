package checks

import (
	"net/http"
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

var allLists = slices.Concat(MainLists, []List{TemplateList})

// listings holds a walk through each list whose capability is declared.
type listings map[List]*Listing

// readListings reads the lists once for all checks, since they may be long.
var readListings = &Scenario[listings]{Sessions: 1, Run: func(t *T) listings {
	s, all := t.Open(), listings{}
	for _, list := range allLists {
		if !t.Declares(list) {
			continue
		}
		listing := s.ReadList(list, nil)
		// A session may end, a cursor go stale and a connection break, through no fault of the list.
		if last := listing.Last(); !last.Served() && (len(listing.Pages) > 1 || !last.Response().IsError() || isSessionGone(last)) {
			if isSessionGone(last) && !s.Ping().Served() {
				s = t.Client().Open()
			}
			listing = s.ReadList(list, nil)
		}
		if last := listing.Last(); !last.Response().Exists() {
			t.ConfirmAlive() // or the checks would blame the list for a dead server
		}
		all[list] = listing
	}
	return all
}}

func isSessionGone(x *wire.Exchange) bool {
	return x.Request.SessionID() != "" && x.Status() == http.StatusNotFound
}

// isWithheld reports whether the reply is about the caller's rights, and so says nothing of the method.
func isWithheld(x *wire.Exchange) bool {
	return x.Status() == http.StatusUnauthorized || x.Status() == http.StatusForbidden
}

// served returns the walks whose first page was served, or ends the check if there is none.
func (all listings) served(t *T, lists ...List) (served []*Listing) {
	var refusal *wire.Exchange
	for _, list := range lists {
		switch listing := all[list]; {
		case listing == nil:
		case listing.Pages[0].Served():
			served = append(served, listing)
		case refusal == nil:
			refusal = listing.Pages[0]
		}
	}
	switch {
	case len(served) > 0:
	case refusal != nil:
		t.Cite(refusal).Blockedf("catalog.declared-lists-answer", "%s got %v", refusal.Request.RPCMethod(), refusal)
	default:
		skipUndeclared(t, lists)
	}
	return served
}

// skipUndeclared ends a check of lists that the server does not declare.
func skipUndeclared(t *T, lists []List) {
	requireCapabilities(t)
	if len(lists) == 1 {
		t.Skipf("the server declares no %s", lists[0].Capability)
	}
	t.Skipf("the server declares no tools, prompts or resources")
}

// requireCapabilities ends a check that rests on what the server declares, if that cannot be read.
func requireCapabilities(t *T) {
	if t.Capabilities.IsObject() {
		return
	}
	culprit := "init.result-shape"
	if t.IsModern() {
		culprit = "modern.discover-result"
	}
	t.Blockedf(culprit, "the server sent no capabilities object")
}

// noteIfCut says that a pass covers only part of a list.
func noteIfCut(t *T, listing *Listing) {
	if listing.Limit != "" {
		t.Notef("%s was read only up to the suite's limit of %s", listing.Method, listing.Limit)
	}
}

// shownJSON is a JSON value in a message.
func shownJSON(raw string) string {
	if raw == "" {
		return "missing"
	}
	return wire.Excerpt(raw)
}
