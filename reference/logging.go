package reference

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/schema"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// LogLevel is the severity of a message to the client's log.
type LogLevel string

// The levels, mildest first.
const (
	LogDebug     LogLevel = "debug"
	LogInfo      LogLevel = "info"
	LogNotice    LogLevel = "notice"
	LogWarning   LogLevel = "warning"
	LogError     LogLevel = "error"
	LogCritical  LogLevel = "critical"
	LogAlert     LogLevel = "alert"
	LogEmergency LogLevel = "emergency"
)

// rank is -1 for what is not a level.
func (l LogLevel) rank() int {
	return slices.Index([]LogLevel{LogDebug, LogInfo, LogNotice, LogWarning, LogError, LogCritical, LogAlert, LogEmergency}, l)
}

// Log sends data, which may be any JSON value, to the client's log, if the client
// had asked for that level when the call began (modern.no-log-unless-asked).
func (c *Call) Log(level LogLevel, data any) {
	var wanted LogLevel
	if c.isModern() {
		wanted = c.request.params.Meta.LogLevel
	} else if c.lease != nil {
		wanted = LogLevel(c.lease.Record.LogLevel)
	}
	if wanted == "" || level.rank() < wanted.rank() {
		return
	}
	encoded, err := schema.Marshal(data)
	if err != nil {
		c.server.opts.Logger.Error("cannot encode a log message", "tool", c.tool, "error", err)
		return
	}
	_ = c.send(nil, "notifications/message", &struct {
		Level  LogLevel       `json:"level"`
		Logger string         `json:"logger,omitzero"`
		Data   jsontext.Value `json:"data"`
	}{level, c.tool, encoded}, false)
}

func (s *Server) setLogLevel(c *Call) (any, error) {
	level := c.request.params.Level
	if level.rank() < 0 {
		return nil, invalidParams("unknown log level %q", level)
	}
	return c.updateSession(func(r *session.Record) error {
		r.LogLevel = string(level)
		return nil
	})
}
