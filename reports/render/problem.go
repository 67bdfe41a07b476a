package render

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-conform/mcp-conform/reports"
	"github.com/mcp-conform/mcp-conform/reports/internal/text"
)

// problem is a reports.Problem as it is shown: its lead finding, and the checks that share its cause.
type problem struct {
	reports.Result
	Number int
	// Fails is set when the problem fails the run.
	Fails bool
	// Revisions are those at which the lead's check has a finding.
	Revisions []string
	// Others has one finding for each other check with the same cause.
	Others   []reports.Result
	Findings []reports.Result
}

func newProblem(number int, found reports.Problem, report *reports.Report) problem {
	p := problem{Result: found.Lead(), Number: number, Fails: report.Fails(found.Lead()), Findings: found.Findings}
	checks := foldBy(found.Findings, resultID)
	for _, finding := range checks[0].Results {
		if finding.Revision == "" {
			continue
		}
		revision := finding.Revision
		if kindOf(finding) != p.Kind() {
			revision += " (" + string(kindOf(finding)) + ")"
		}
		p.Revisions = append(p.Revisions, revision)
	}
	slices.Sort(p.Revisions)
	for _, check := range checks[1:] {
		p.Others = append(p.Others, check.Results[0])
	}
	return p
}

// Kind is the lead's kind.
func (p problem) Kind() kind { return kindOf(p.Result) }

// Scope says how firm the rule is, and at which revisions it was broken.
func (p problem) Scope() string {
	if p.Group() == "require" {
		return "stated with --require"
	}
	scope := string(p.Level)
	if len(p.Revisions) > 0 {
		scope += " at " + strings.Join(p.Revisions, ", ")
	}
	if p.Level == reports.Must && p.Status != reports.Fail {
		scope += "; this case may be legal, so it is no fail"
	}
	return scope
}

// Heading marks the title as the rule, lest it be read as what the server did.
func (p problem) Heading() string { return "Rule: " + titleOf(p.Result) }

// baselineNote says what the baseline holds on a finding, if anything.
func baselineNote(finding reports.Result) string {
	switch {
	case finding.Known:
		return fmt.Sprintf("Known (%s): %s", finding.Status, cmp.Or(finding.KnownReason, "no reason given"))
	case finding.WorsenedFrom != "":
		return fmt.Sprintf("Worsened: the baseline accepts %s, and this is %s.", finding.WorsenedFrom, finding.Status)
	default:
		return ""
	}
}

// decisive returns the first few exchanges that the message speaks of, or else the last one.
func decisive(evidence []reports.Exchange) []reports.Exchange {
	const most = 3
	marked := slices.DeleteFunc(slices.Clone(evidence), func(e reports.Exchange) bool { return !e.Decisive })
	if len(marked) == 0 && len(evidence) > 0 {
		return evidence[len(evidence)-1:]
	}
	return marked[:min(len(marked), most)]
}

// isRoutine picks the request headers that a short account leaves out. The HTML and JSON reports have them.
func isRoutine(header reports.Header) bool {
	switch strings.ToLower(header.Name) {
	case "accept":
		return header.Value == "application/json, text/event-stream" || header.Value == "text/event-stream"
	case "content-type":
		return header.Value == "application/json"
	case "accept-encoding", "connection", "content-length", "user-agent":
		return true
	default:
		return false
	}
}

// briefBody is the most characters of a body or an event in a short account.
const briefBody = 240

// sentLines is a short account of a request.
func sentLines(exchange reports.Exchange) []string {
	request := exchange.Request
	lines := []string{request.Method + " " + text.Clip(request.URL, briefBody)}
	for _, header := range request.Headers {
		if !isRoutine(header) {
			lines = append(lines, brief(header.Name+": "+header.Value))
		}
	}
	return appendIfAny(lines, brief(request.Body))
}

// gotLines is a short account of what came back.
func gotLines(exchange reports.Exchange) []string {
	response := exchange.Response
	if response == nil {
		return []string{outcomeOf(exchange)}
	}
	lines := []string{outcomeOf(exchange)}
	for _, header := range response.Headers {
		switch strings.ToLower(header.Name) {
		case "content-type":
			lines[0] += ", " + brief(header.Value)
		case "mcp-session-id", "location", "retry-after", "www-authenticate":
			lines = append(lines, brief(header.Name+": "+header.Value))
		}
	}
	lines = appendIfAny(lines, brief(response.Body))
	events := slices.DeleteFunc(slices.Clone(response.Events), func(e reports.Event) bool { return !e.Decisive })
	if len(events) == 0 {
		events = response.Events
	}
	events = events[:min(len(events), 3)]
	for _, event := range events {
		lines = append(lines, brief(eventText(event)))
	}
	if rest := len(response.Events) - len(events) + response.EventsOmitted; rest > 0 {
		lines = append(lines, "and "+text.Count(rest, "other event"))
	}
	return appendIfAny(lines, brief(exchange.Error))
}

// outcomeOf is the status line, or why there is none.
func outcomeOf(exchange reports.Exchange) string {
	if response := exchange.Response; response != nil {
		return strings.TrimSpace(fmt.Sprintf("%d %s", response.Status, http.StatusText(response.Status)))
	}
	if exchange.Error != "" {
		return "no response: " + brief(exchange.Error)
	}
	return "no response"
}

// eventText is an event's fields, a line each.
func eventText(event reports.Event) string {
	var lines []string
	for _, field := range [][2]string{{"", event.Comment}, {"event", event.Name}, {"id", event.ID}, {"retry", event.Retry}, {"data", event.Data}} {
		if field[1] != "" {
			lines = append(lines, field[0]+": "+field[1])
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "(an empty event)")
}

func brief(s string) string { return text.Clip(text.Line(s), briefBody) }

func appendIfAny(lines []string, line string) []string {
	if line == "" {
		return lines
	}
	return append(lines, line)
}

// plainAccount tells a finding whole in plain text, for formats that have no layout of their own.
func plainAccount(finding reports.Result) string {
	lines := []string{titleOf(finding) + " (" + string(finding.Level) + ")", finding.Message}
	lines = appendIfAny(lines, baselineNote(finding))
	if finding.Problem != "" && finding.Problem != finding.ID {
		lines = append(lines, "Same cause as "+finding.Problem+".")
	}
	for _, part := range [][2]string{
		{"\n", transcript(finding.Evidence)}, {"\nFix: ", finding.Fix}, {"Spec: ", finding.Spec}, {"\nReproduce:\n", finding.Reproduce},
	} {
		if part[1] != "" {
			lines = append(lines, part[0]+part[1])
		}
	}
	return strings.Join(lines, "\n")
}

// transcript shows the decisive exchanges as curl -v would.
func transcript(evidence []reports.Exchange) string {
	var parts []string
	for _, exchange := range decisive(evidence) {
		parts = append(parts, "> "+strings.Join(sentLines(exchange), "\n> ")+"\n< "+strings.Join(gotLines(exchange), "\n< "))
	}
	return strings.Join(parts, "\n\n")
}
