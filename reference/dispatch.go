package reference

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// method is one row of the table that both transports and both eras dispatch on.
type method struct {
	serve   func(*Server, *Call) (result any, err error)
	eras    Eras
	trailer trailerKind
}

var methods = map[string]method{
	"tools/call":               {serve: (*Server).callTool},
	"tools/list":               {serve: (*Server).listTools, trailer: cacheShared},
	"prompts/get":              {serve: (*Server).getPrompt},
	"prompts/list":             {serve: (*Server).listPrompts, trailer: cacheShared},
	"resources/read":           {serve: (*Server).readResource, trailer: cachePerUser},
	"resources/list":           {serve: (*Server).listResources, trailer: cacheShared},
	"resources/templates/list": {serve: (*Server).listTemplates, trailer: cacheShared},
	"completion/complete":      {serve: (*Server).complete},

	"ping":                  {serve: (*Server).ping, eras: HandshakeOnly},
	"logging/setLevel":      {serve: (*Server).setLogLevel, eras: HandshakeOnly},
	"resources/subscribe":   {serve: (*Server).subscribe, eras: HandshakeOnly},
	"resources/unsubscribe": {serve: (*Server).unsubscribe, eras: HandshakeOnly},

	"server/discover": {serve: (*Server).discover, eras: ModernOnly, trailer: cacheShared},
	methodListen:      {serve: (*Server).listen, eras: ModernOnly, trailer: ownTrailer},
}

func (s *Server) ping(*Call) (any, error) { return struct{}{}, nil }

// response is how a call ended. It has no message if the client cancelled the call.
type response struct {
	message []byte
	failure *Error
}

// joinResponses makes the one JSON text that answers a request or a batch.
func joinResponses(responses []response, batch bool) []byte {
	if !batch {
		return responses[0].message
	}
	var array []byte
	for _, r := range responses {
		array = append(append(array, ','), r.message...)
	}
	array[0] = '['
	return append(array, ']')
}

// dispatch runs a call on the caller's goroutine.
func (s *Server) dispatch(c *Call) response {
	defer c.cancel(nil) // whatever the function left running can send nothing more
	m, known := methods[c.request.Method]
	if !known || m.eras == HandshakeOnly && c.isModern() || m.eras == ModernOnly && !c.isModern() {
		s.callFinished(CallReport{Outcome: Failed})
		return c.fail(jsonrpc.Errorf(jsonrpc.MethodNotFound, "revision %s has no method %q", c.revision, c.request.Method))
	}
	started := time.Now()
	result, err := s.run(m, c)
	r := s.respond(c, m.trailer, result, err)

	report := CallReport{Method: c.request.Method, Tool: c.tool, Duration: time.Since(started), Outcome: Succeeded}
	if toolResult, _ := result.(*Result); r.failure != nil || toolResult != nil && toolResult.IsError {
		report.Outcome = Failed
	} else if r.message == nil {
		report.Outcome = Cancelled
	}
	s.callFinished(report)
	return r
}

// run turns a panic into the failure of one call.
func (s *Server) run(m method, c *Call) (result any, err error) {
	defer func() {
		if p := recover(); p != nil {
			s.opts.Logger.Error("call panicked", "method", c.request.Method, "tool", c.tool, "panic", p, "stack", string(debug.Stack()))
			result, err = nil, jsonrpc.Errorf(jsonrpc.InternalError, "internal error")
		}
	}()
	if c.request.badParams != nil {
		return nil, c.request.badParams
	}
	if c.ctx.Err() != nil {
		return nil, c.ctx.Err()
	}
	if failure := c.openRound(); failure != nil {
		return nil, failure
	}
	return m.serve(s, c)
}

func (s *Server) respond(c *Call, trailer trailerKind, result any, err error) response {
	_, refused := errors.AsType[*Error](err)
	switch cause := context.Cause(c.ctx); {
	case errors.Is(cause, context.Canceled): // cancel.no-response
		return response{}
	case errors.Is(cause, session.ErrNotFound) && err != nil:
		return c.fail(errSessionEnded)
	case errors.Is(cause, session.ErrClosed) && err != nil:
		return c.fail(errShuttingDown)
	case errors.Is(err, ErrInputRequired) && !refused: // a bad answer must not be sealed into the state
		trailer = inputRequired
		result, err = c.closeRound()
	}
	var encoded []byte
	if err == nil {
		encoded, err = encodeResult(result)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return c.fail(failure)
	} else if err != nil {
		s.opts.Logger.Error("call failed", "method", c.request.Method, "tool", c.tool, "error", err)
		return c.fail(jsonrpc.Errorf(jsonrpc.InternalError, "internal error"))
	}
	if c.isModern() && trailer != ownTrailer {
		encoded = jsonrpc.Merge(encoded, s.trailers[trailer])
	}
	return response{message: jsonrpc.Response(c.request.ID, encoded)}
}

func (c *Call) fail(e *Error) response { return response{jsonrpc.Failure(c.request.ID, e), e} }

// The errors of calls that were cut short.
var (
	errSessionEnded = jsonrpc.Errorf(jsonrpc.InvalidRequest, "MCP session not found")
	errShuttingDown = jsonrpc.Errorf(jsonrpc.InternalError, "server is shutting down")
	errOrphaned     = jsonrpc.Errorf(jsonrpc.InternalError, "the server that ran this call is gone")
	errCancelled    = jsonrpc.Errorf(jsonrpc.InternalError, "the request was cancelled")
)
