package reference

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// question is a request from the server to the client.
type question struct {
	Method string `json:"method"`
	Params any    `json:"params"`
}

// ask puts a question in the way of the call's era, and decodes the answer.
func (c *Call) ask(ctx context.Context, key string, needs Capability, q question, answer any) error {
	if !c.Can(needs) { // init.capabilities-respected
		return c.missing(needs)
	}
	var result []byte
	var err error
	if c.isModern() {
		result, err = c.askNextRound(key, q)
	} else {
		result, err = c.askAndWait(ctx, q)
	}
	if err != nil {
		return err
	}
	if jsontext.Value(result).Kind() != '{' {
		return c.badAnswer(key, "want an object")
	}
	if err := jsonrpc.Unmarshal(result, answer); err != nil {
		return c.badAnswer(key, jsonrpc.Describe(err))
	}
	return nil
}

func (c *Call) missing(capability Capability) error {
	message := fmt.Sprintf("the client does not offer %s", capability)
	if !c.isModern() {
		return errors.New(message)
	}
	required := map[string]map[Capability]struct{}{"requiredCapabilities": {capability: {}}}
	return &Error{Code: jsonrpc.MissingCapability, Message: message, Data: required} // modern.missing-capability
}

// badAnswer blames the request itself in the modern era, where it carries the answer.
func (c *Call) badAnswer(key, flaw string) error {
	if c.isModern() {
		return invalidParams("invalid answer to %q: %s", key, flaw)
	}
	return fmt.Errorf("invalid answer to %q: %s", key, flaw)
}

// askAndWait sends a request on the call's stream. The answer comes in a POST of
// its own, perhaps to another replica, and reaches [Call.receive] over the bus.
func (c *Call) askAndWait(ctx context.Context, q question) ([]byte, error) {
	id := jsonrpc.ID(strconv.Quote(rand.Text())) // jsonrpc.server-request-ids
	key, arrived := jsonrpc.Key(id), make(chan []byte, 1)
	c.mu.Lock()
	if c.waiting == nil {
		c.waiting = map[string]chan []byte{}
	}
	c.waiting[key] = arrived
	if c.unheard {
		c.cancel(session.ErrClosed)
	}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, key)
	}()
	if err := c.send(id, q.Method, q.Params, true); err != nil {
		return nil, err
	}

	// A client that has left would otherwise keep its session busy for ever.
	limit := c.server.opts.Limits.AnswerTime
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the client did not answer %s within %s", q.Method, limit))
	defer cancel()
	select {
	case data := <-arrived:
		var answer jsonrpc.Message
		if err := jsonrpc.Unmarshal(data, &answer); err != nil {
			return nil, err
		} else if answer.Error != nil {
			return nil, fmt.Errorf("the client refused %s: %s (code %d)", q.Method, answer.Error.Message, answer.Error.Code)
		}
		return answer.Result, nil
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	case <-ctx.Done():
		_ = c.send(nil, "notifications/cancelled", map[string]jsonrpc.ID{"requestId": id}, true)
		return nil, context.Cause(ctx)
	}
}

// abandonQuestions fails the call if it waits, now or later, for an answer that can no longer come.
func (c *Call) abandonQuestions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unheard = true; len(c.waiting) > 0 {
		c.cancel(session.ErrClosed)
	}
}
