package checks

import . "github.com/mcp-conform/mcp-conform/conformance/internal/engine"

var httpChecks = []*Check{
	{
		ID: StaysUp, Level: Must, Revisions: AllRevisions, Phase: Last,
		Title: "The server still answers at the end of the run",
		Spec:  specSending, ModernSpec: specModernSending,
		Method: "Makes a last request, and repeats it for a few seconds if it fails. The same test stops a run early when the server falls silent.",
		Why:    "Every valid request is owed a reply, and a server that one client can crash is down for all of them.",
		Legal:  "A pause of a few seconds passes.",
		Fix:    "Look in the server's log for a crash or a deadlock. The usual causes are a write to a stream that the client has dropped, and a transport that is closed twice on DELETE.",
		Run:    (*T).ConfirmAlive,
	},
}
