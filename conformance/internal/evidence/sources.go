package evidence

import (
	"slices"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// A request may quote an event ID or a request id that the server chose. These
// will differ when the script runs, so it reads them from the earlier output.

func (s *Scene) earlier(x *wire.Exchange) []*wire.Exchange {
	return s.exchanges[:slices.Index(s.exchanges, x)]
}

// sourceOfEventID finds the stream whose nth id line the exchange resumes from.
func (s *Scene) sourceOfEventID(x *wire.Exchange) (source *wire.Exchange, nth int) {
	sent := x.Request.HeaderValue(wire.LastEventIDHeader)
	for _, stream := range s.earlier(x) {
		withID := slices.DeleteFunc(slices.Clone(stream.Events()), func(event wire.Event) bool { return !event.HasID })
		if i := slices.IndexFunc(withID, func(event wire.Event) bool { return event.ID == sent }); sent != "" && i >= 0 {
			source, nth = stream, i+1
		}
	}
	return source, nth
}

// sourceOfRequestID finds the stream whose nth request the exchange answers.
func (s *Scene) sourceOfRequestID(x *wire.Exchange) (source *wire.Exchange, nth int) {
	if x.Request.RPCMethod() != "" || x.Request.RPCID() == "" {
		return nil, 0
	}
	for _, stream := range s.earlier(x) {
		requests := slices.DeleteFunc(slices.Clone(stream.Messages()), func(m wire.Message) bool { return !m.IsRequest() || m.From != stream })
		if i := slices.IndexFunc(requests, func(m wire.Message) bool { return m.HasID(x.Request.RPCID()) }); i >= 0 {
			source, nth = stream, i+1
		}
	}
	return source, nth
}

func (s *Scene) isQuotedLater(i int) bool {
	return slices.ContainsFunc(s.exchanges[i+1:], func(later *wire.Exchange) bool {
		byEvent, _ := s.sourceOfEventID(later)
		byRequest, _ := s.sourceOfRequestID(later)
		return byEvent == s.exchanges[i] || byRequest == s.exchanges[i]
	})
}
