// Package checks is the catalogue: one file, or a few, for each group of rules.
package checks

import (
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
)

// All returns every check, in the order of a report.
func All() []*Check {
	return slices.Concat(
		initChecks, sessionChecks, deleteChecks, expiryChecks, capacityChecks,
		httpChecks, jsonrpcChecks, sseChecks, routingChecks, resumeChecks, cancelChecks,
		securityChecks, replicaChecks, catalogChecks, modernChecks, dualChecks,
	)
}

// Sections of the specification that several groups cite.
const (
	specSessions  = "basic/transports#session-management"
	specSending   = "basic/transports#sending-messages-to-the-server"
	specListening = "basic/transports#listening-for-messages-from-the-server"
	specMessages  = "basic/index#messages"

	specModernSending   = "basic/transports/streamable-http#sending-messages"
	specModernReceiving = "basic/transports/streamable-http#receiving-messages"
)

// causeDeadID joins the findings of a server that mishandles every ID that it does not hold.
const causeDeadID = "dead-id"

// legalInferred opens the Legal of a MUST or SHOULD that only follows from the section linked.
const legalInferred = "Inferred: the specification does not state this. "
