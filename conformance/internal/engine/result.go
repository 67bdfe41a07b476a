package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcp-conform/mcp-conform/conformance/internal/evidence"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// resultOf is the one way from a verdict into the report, and masks what passes. made are the check's own exchanges.
func (r *run) resultOf(j *job, v verdict, made []*wire.Exchange) reports.Result {
	result := reports.Result{
		ID: j.check.ID, Level: j.check.Level, Revision: j.revision, Status: v.status, Title: j.check.Title,
		Spec: j.check.SpecURL(j.revision), BlockedBy: v.blockedBy, EnabledBy: v.enabledBy, Evidence: []reports.Exchange{},
	}
	if v.message == "" {
		return result
	}
	secrets := r.secrets.With(r.ledger.liveIDs())
	result.Message = secrets.Mask(v.message)
	if v.blockedBy != "" && !strings.Contains(v.message, v.blockedBy) {
		result.Message += " (see " + v.blockedBy + ")"
	}
	if v.status.IsFinding() {
		scene := evidence.NewScene(v.cited.exchanges, v.cited.messages, append(made, v.cited.background...))
		result.Fix = j.check.Fix
		result.Evidence = scene.Record(secrets)
		result.Reproduce = scene.Script(secrets, evidence.Target{
			URL: r.settings.URL, Insecure: r.settings.TLS != nil && r.settings.TLS.InsecureSkipVerify, OtherSessions: v.cited.held,
		})
	}
	return result
}

// causeOf is equal for findings that have one cause.
func causeOf(check *Check, v verdict) string {
	cause := cmp.Or(v.cited.cause, check.Cause)
	if cause == "" {
		return check.ID
	}
	status := 0
	if cited := v.cited.exchanges; len(cited) > 0 {
		status = cited[len(cited)-1].Status()
	}
	return fmt.Sprint(cause, " ", status)
}

// groupIntoProblems returns the results, each finding marked with the gravest one that shares its cause.
func groupIntoProblems(jobs []*job) []reports.Result {
	leads := map[string]reports.Result{}
	for _, j := range jobs {
		if j.result.Status.Severity() > leads[j.cause].Status.Severity() {
			leads[j.cause] = j.result
		}
	}
	results := make([]reports.Result, len(jobs))
	for i, j := range jobs {
		if results[i] = j.result; j.result.Status.IsFinding() {
			results[i].Problem = leads[j.cause].ID
		}
	}
	return results
}
