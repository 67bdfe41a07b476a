package reference

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// inbound is what one POST, or one line of stdio, holds. It is empty only if that could not be read.
type inbound struct {
	messages []message
	batch    bool
}

// message is a client's message, with its params decoded for every later step.
type message struct {
	jsonrpc.Message
	params    params
	badParams *Error // why params is incomplete; reported only if the method exists
}

// params has the members of every method's params. No two methods give one name two types.
type params struct {
	Meta meta `json:"_meta"`

	Name      string         `json:"name"`
	URI       string         `json:"uri"`
	Arguments jsontext.Value `json:"arguments"`
	Cursor    string         `json:"cursor"`
	Level     LogLevel       `json:"level"`
	RequestID jsonrpc.ID     `json:"requestId"`

	ProtocolVersion string          `json:"protocolVersion"`
	Capabilities    jsontext.Value  `json:"capabilities"`
	ClientInfo      *session.Client `json:"clientInfo"`

	InputResponses map[string]jsontext.Value `json:"inputResponses"`
	RequestState   string                    `json:"requestState"`
	Notifications  *listenFilter             `json:"notifications"`
}

type meta struct {
	ProgressToken jsontext.Value `json:"progressToken"`
	Revision      string         `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	Client        session.Client `json:"io.modelcontextprotocol/clientInfo"`
	LogLevel      LogLevel       `json:"io.modelcontextprotocol/logLevel"`
}

func (s *Server) decode(data []byte) (inbound, *Error) {
	envelopes, batch, failure := jsonrpc.Decode(data, s.opts.Limits.JSONDepth)
	if len(envelopes) > s.opts.Limits.CallsPerSession {
		return inbound{}, jsonrpc.Errorf(jsonrpc.InvalidRequest, "a batch holds at most %d messages", s.opts.Limits.CallsPerSession)
	}
	in := inbound{make([]message, len(envelopes)), batch}
	for i := range in.messages {
		m := &in.messages[i]
		if m.Message = envelopes[i]; m.Params != nil && !m.params.decodeCall(m.Params) {
			m.badParams = decodeParams(m.Params, &m.params)
		}
	}
	return in, failure
}

func decodeParams(data []byte, target any) *Error {
	if err := jsonrpc.Unmarshal(data, target); err != nil {
		return invalidParams("invalid params: %s", jsonrpc.Describe(err))
	}
	return nil
}

// check refuses a batch that its revision does not allow.
func (in inbound) check(revision string) *Error {
	switch {
	case in.batch && revision != revBatches:
		return jsonrpc.Errorf(jsonrpc.InvalidRequest, "only revision %s has batches", revBatches)
	case in.batch && slices.ContainsFunc(in.messages, func(m message) bool { return m.Method == "initialize" }):
		return jsonrpc.Errorf(jsonrpc.InvalidRequest, "initialize cannot be part of a batch")
	}
	return nil
}

func (in inbound) hasRequests() bool {
	return slices.ContainsFunc(in.messages, func(m message) bool { return m.IsRequest() })
}

// soleID is the id that a refusal of the whole of in answers to, if there is one.
func (in inbound) soleID() jsonrpc.ID {
	if in.batch || len(in.messages) == 0 {
		return nil
	}
	if m := &in.messages[0]; m.IsRequest() && jsonrpc.IsID(m.ID) {
		return m.ID
	}
	return nil
}

// signal is what a cancellation or an answer has to tell a running call. No other
// notification needs anything done, notifications/initialized included: the
// server asks nothing of a client except in the course of a call.
func (m *message) signal() (session.Signal, bool) {
	switch {
	case m.Method == "" && jsonrpc.IsID(m.ID):
		data := jsonrpc.Response(m.ID, m.Result)
		if m.Error != nil {
			data = jsonrpc.Failure(m.ID, m.Error)
		}
		return session.Signal{Kind: session.Answer, Key: jsonrpc.Key(m.ID), Data: data}, true
	case m.Method == "notifications/cancelled" && !m.IsRequest() && jsonrpc.IsID(m.params.RequestID):
		return session.Signal{Kind: session.Cancel, Key: jsonrpc.Key(m.params.RequestID)}, true
	}
	return session.Signal{}, false
}
