package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcp-conform/mcp-conform/reports"
)

// fact is one of the server's legal choices, in words.
type fact struct {
	Name, Value string
}

// facts words what was learned of the server.
func facts(profile reports.Profile) []fact {
	return slices.DeleteFunc(allFacts(profile), func(f fact) bool { return f.Value == "" })
}

// allFacts always lists the same names in the same order, with no value where nothing was learned.
func allFacts(p reports.Profile) []fact {
	return []fact{
		{"Eras", strings.Join(p.Eras, ", ")},
		{"Revisions", strings.Join(p.Revisions, ", ")},
		{"Sessions", either(p.Sessions, "stateful", "stateless")},
		{"Session IDs", p.IDShape},
		{"Replies", worded(p.ReplyStyle, map[string]string{"json": "JSON", "sse": "SSE", "mixed": "JSON and SSE"})},
		{"DELETE", either(p.Delete, "supported", "not supported")},
		{"GET stream", either(p.GetStream, "offered", "not offered")},
		{"Second GET", worded(p.SecondGet, map[string]string{"both": "both stay open", "refuse": "refused", "replace": "replaces the first"})},
		{"Event IDs", either(p.EventIDs, "sent", "not sent")},
		{"Resumption", either(p.Resumption, "supported", "not supported")},
		{"TTL", ttlRange(p.TTLMs)},
		{"TTL policy", worded(p.TTLPolicy, map[string]string{"idle": "idle, renewed by use", "absolute": "absolute, from creation"})},
		{"When full", worded(p.WhenFull, map[string]string{"refuse": "refuses new sessions", "evict": "evicts a session"})},
		{"Replicas", worded(p.Replicas, map[string]string{"shared": "share sessions", "sticky": "need sticky routing"})},
	}
}

func either(value *bool, yes, no string) string {
	switch {
	case value == nil:
		return ""
	case *value:
		return yes
	default:
		return no
	}
}

func worded(value string, words map[string]string) string { return cmp.Or(words[value], value) }

func ttlRange(ttl *reports.Range) string {
	switch {
	case ttl == nil:
		return ""
	case ttl.Max == 0:
		return "no expiry within " + duration(ttl.Min)
	default:
		return duration(ttl.Min) + " to " + duration(ttl.Max)
	}
}

func duration(ms int64) string {
	switch {
	case ms < 1000:
		return fmt.Sprintf("%dms", ms)
	case ms < 60_000:
		return (time.Duration(ms) * time.Millisecond).Round(100 * time.Millisecond).String()
	default:
		return (time.Duration(ms) * time.Millisecond).Round(time.Second).String()
	}
}
