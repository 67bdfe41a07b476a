package reference

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// limitBodyTime comes before any refusal, since net/http reads what is left of a
// body before it sends the response.
func (s *Server) limitBodyTime(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// A ResponseWriter with no deadlines leaves them to its http.Server.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.opts.Limits.BodyTime))
	}
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	// A browser sends other types across origins without asking first.
	if mediaType(header(r, "Content-Type")) != "application/json" {
		return nil, refuse(http.StatusUnsupportedMediaType, "Content-Type must be application/json")
	}
	limit := int64(s.opts.Limits.BodyBytes)
	if r.ContentLength > limit {
		return nil, tooLarge(w, limit)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body took over %s to arrive", s.opts.Limits.BodyTime)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	case int64(len(body)) > limit:
		return nil, tooLarge(w, limit)
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	return body, nil
}

func tooLarge(w http.ResponseWriter, limit int64) *refusal {
	w.Header().Set("Connection", "close") // rather than read the rest
	return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", limit)
}
