package engine

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/mcp-conform/mcp-conform/reports"
)

// Settings are a conformance.Config after validation, with defaults filled in.
type Settings struct {
	URL, Replica string
	// Header goes on every request. Its Authorization is the first user's credential.
	Header     http.Header
	OtherToken string
	// Revisions are those asked for by name; AllRevisions adds every one that the server speaks.
	Revisions    []string
	AllRevisions bool

	TTL, TTLGrace, FindTTL time.Duration
	Cap, SessionBudget     int
	SlowTool               Tool
	PushTool               Tool
	AskTool                Tool
	Long                   bool

	Timeout, Wait time.Duration
	Parallel      int
	TLS           *tls.Config
	Dial          func(ctx context.Context, network, address string) (net.Conn, error)
	Progress      func(reports.Progress)
}

// Tool is one that the user allows the suite to call. Its name is empty if there is none.
type Tool struct {
	Name string
	// Arguments is a JSON object.
	Arguments string
}
