package reference

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Error is a JSON-RPC error, with the fields Code, Message and Data. A function
// that returns one fails the request with it. Any other error from a tool is
// shown to the model, as a result with isError set.
type Error = jsonrpc.Error

func invalidParams(format string, args ...any) *Error {
	return jsonrpc.Errorf(jsonrpc.InvalidParams, format, args...)
}

// refusal is the answer to an HTTP request that does not get as far as a method.
type refusal struct {
	status int
	reason *Error
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, jsonrpc.Errorf(jsonrpc.InvalidRequest, format, args...)}
}

func unavailable(message string) *refusal {
	return &refusal{http.StatusServiceUnavailable, &Error{Code: jsonrpc.InternalError, Message: message}}
}

// sessionRefusal words an error of the session manager for a client.
func (s *Server) sessionRefusal(err error) *refusal {
	switch {
	case errors.Is(err, session.ErrNotFound), errors.Is(err, session.ErrWrongOwner):
		// Only 404 makes a client start over (delete.then-post-404), and a stranger
		// learns nothing from it (security.session-bound-to-user).
		return refuse(http.StatusNotFound, "MCP session not found")
	case errors.Is(err, session.ErrNoEvent):
		return refuse(http.StatusBadRequest, "cannot resume from this Last-Event-ID: %v", err)
	case errors.Is(err, session.ErrBusy), errors.Is(err, session.ErrOwnerFull):
		return refuse(http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, session.ErrFull), errors.Is(err, session.ErrClosed):
		return unavailable(err.Error())
	case !errors.Is(err, context.Canceled):
		s.opts.Logger.Warn("session backend failed", "error", err)
	}
	return unavailable("session store unavailable")
}

// write sends the refusal. id is that of the refused request, if there is just one.
func (f *refusal) write(w http.ResponseWriter, id jsonrpc.ID) {
	if f.status == http.StatusServiceUnavailable || f.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, f.status, jsonrpc.Failure(id, f.reason))
}
