package reference

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Header names, in the form in which net/http keeps them.
const (
	headerSession  = "Mcp-Session-Id"
	headerRevision = "Mcp-Protocol-Version"
	headerMethod   = "Mcp-Method"
	headerName     = "Mcp-Name"
	headerResume   = "Last-Event-Id"
)

// header is r.Header.Get for a name that is in that form already.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// ServeHTTP serves the MCP endpoint, at whatever path the Server is mounted. With
// Auth, mount it at /.well-known/oauth-protected-resource/ too.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.handlers.enter()
	defer s.handlers.leave()
	s.serving.Store(true)
	if f := s.route(w, r); f != nil {
		f.write(w, nil)
	}
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) *refusal {
	s.limitBodyTime(w, r)
	if f := s.checkOrigin(w, r); f != nil {
		return f
	}
	switch {
	case s.closed.Load():
		return s.sessionRefusal(session.ErrClosed)
	case r.Method == http.MethodOptions:
		s.servePreflight(w, r)
		return nil
	case s.opts.Auth != nil && strings.HasPrefix(r.URL.Path, metadataPath):
		return s.opts.Auth.serveMetadata(w, r)
	}
	// Every request proves who sends it: a session ID is no credential (security.session-is-not-auth).
	user, f := s.authenticate(w, r)
	switch {
	case f != nil:
		return f
	case r.Method == http.MethodPost:
		return s.servePost(w, r, user)
	case r.Method == http.MethodGet && s.hasSessions():
		return s.serveGet(w, r, user)
	case r.Method == http.MethodDelete && s.hasSessions():
		return s.serveDelete(w, r, user)
	}
	w.Header().Set("Allow", s.allowedMethods())
	return refuse(http.StatusMethodNotAllowed, "this endpoint takes %s", s.allowedMethods())
}

func (s *Server) hasSessions() bool { return !s.opts.Stateless && s.opts.Eras != ModernOnly }

func (s *Server) allowedMethods() string {
	if s.hasSessions() {
		return "GET, POST, DELETE, OPTIONS"
	}
	return "POST, OPTIONS"
}

func (s *Server) serveDelete(w http.ResponseWriter, r *http.Request, user User) *refusal {
	id, f := s.sessionID(r)
	if f != nil {
		return f
	}
	if record, err := s.sessions.Get(r.Context(), id); err != nil {
		return s.sessionRefusal(err)
	} else if record.Owner != user.ID {
		return s.sessionRefusal(session.ErrWrongOwner)
	}
	if existed, err := s.sessions.Terminate(r.Context(), id); err != nil {
		return s.sessionRefusal(err)
	} else if !existed {
		return s.sessionRefusal(session.ErrNotFound)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// sessionID checks the headers that every request after initialize carries.
func (s *Server) sessionID(r *http.Request) (string, *refusal) {
	if f := s.checkRevisionHeader(r); f != nil {
		return "", f
	}
	id := header(r, headerSession)
	if id == "" { // session.missing-id-400
		return "", refuse(http.StatusBadRequest, "the Mcp-Session-Id header is missing: send initialize to get one")
	}
	return id, nil
}

// checkRevisionHeader lets the header be absent (http.missing-version-served), but not wrong (http.bad-version-400).
func (s *Server) checkRevisionHeader(r *http.Request) *refusal {
	if named := header(r, headerRevision); named != "" && !isHandshakeRevision(named) {
		if named == revModern && s.opts.Eras == BothEras {
			return refuse(http.StatusBadRequest, "revision %s has no sessions, and only POST", revModern)
		}
		return &refusal{http.StatusBadRequest, s.unsupportedRevision(named)}
	}
	return nil
}

// accepted reports which forms of reply a request accepts. With no Accept header, it is both.
func accepted(r *http.Request) (json, sse bool) {
	lines := r.Header["Accept"]
	for _, line := range lines {
		for mediaRange := range strings.SplitSeq(line, ",") {
			switch mediaType(mediaRange) {
			case "application/json", "application/*":
				json = true
			case "text/event-stream", "text/*":
				sse = true
			case "*/*":
				return true, true
			}
		}
	}
	return json || lines == nil, sse || lines == nil
}

func mediaType(value string) string {
	value, _, _ = strings.Cut(value, ";")
	return strings.ToLower(strings.TrimSpace(value))
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h["Content-Type"] = []string{"application/json"}
	if len(body) > 1<<10 { // net/http measures a short body itself, for less
		h["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone cannot be told
}
