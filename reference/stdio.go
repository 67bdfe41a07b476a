package reference

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// ServeStdio serves one client, a message to a line. initialize gives the
// connection its one session, which ends with it. Nothing but messages is written
// to out, so tools must leave standard output alone.
//
// When in or ctx ends, running calls get Limits.ShutdownTime to finish, and
// ServeStdio returns nil. It also returns if the Server closes, and with an error
// if the session is ended for it or out fails. It closes in if it can, to end its read.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	s.handlers.enter()
	defer s.handlers.leave()
	s.serving.Store(true)
	c := &stdioConn{server: s, turn: newTurn(), out: out, calls: map[*Call]struct{}{}}
	c.ctx, c.end = context.WithCancelCause(s.alive)
	defer c.close()

	lines, readErr := make(chan []byte), make(chan error, 1)
	go func() { readErr <- readLines(c.ctx, in, s.opts.Limits.BodyBytes, lines) }()
	if closer, ok := in.(io.Closer); ok {
		defer closer.Close()
	}
	// Reading goes on during a drain, since a call may be waiting for an answer.
	defer context.AfterFunc(ctx, c.drain)()
	for {
		select {
		case line := <-lines:
			c.handle(line)
		case err := <-readErr:
			c.abandonQuestions()
			c.drain()
			return err
		case <-c.ctx.Done():
			if cause := context.Cause(c.ctx); !errors.Is(cause, session.ErrClosed) {
				return cause
			}
			return nil
		}
	}
}

// readLines sends each line that is not blank. It sends nil for one past the limit, and goes on.
func readLines(ctx context.Context, in io.Reader, limit int, lines chan<- []byte) error {
	reader := bufio.NewReader(in)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= limit {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		tooLong := len(bytes.TrimSuffix(line, []byte("\n"))) > limit
		if tooLong {
			line = nil
		}
		if tooLong || len(bytes.TrimSpace(line)) > 0 {
			select {
			case lines <- line:
			case <-ctx.Done():
				return nil
			}
		}
		if line = nil; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// stdioConn is the outlet of every call on one connection.
type stdioConn struct {
	server *Server
	ctx    context.Context
	end    context.CancelCauseFunc

	turn // guards out
	out  io.Writer

	session *session.Lease // nil before initialize; only the reading loop sets it
	running inFlight       // the calls that a drain waits for
	workers inFlight       // every goroutine that may write

	mu    sync.Mutex
	calls map[*Call]struct{}
}

func (c *stdioConn) send(message []byte, _ bool) error {
	_, err := c.out.Write(append(slices.Clip(message), '\n'))
	if err != nil {
		c.end(err)
	}
	return err
}

func (c *stdioConn) write(message []byte) {
	c.Lock()
	defer c.Unlock()
	_ = c.send(message, true) // a failure ends the connection
}

// drain ends the connection once its calls have finished or their time is up.
func (c *stdioConn) drain() {
	ctx, cancel := context.WithTimeout(c.ctx, c.server.opts.Limits.ShutdownTime)
	defer cancel()
	_ = c.running.wait(ctx)
	c.end(session.ErrClosed)
}

func (c *stdioConn) abandonQuestions() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for call := range c.calls {
		call.abandonQuestions()
	}
}

func (c *stdioConn) close() {
	c.end(session.ErrClosed)
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	_ = c.workers.wait(ctx)
	if c.session != nil {
		c.session.Release()
		if _, err := c.server.sessions.Terminate(context.Background(), c.session.Record.ID); err != nil {
			c.server.opts.Logger.Warn("cannot end the stdio session", "error", err)
		}
	}
}

func (c *stdioConn) spawn(f func()) {
	c.workers.enter()
	go func() {
		defer c.workers.leave()
		f()
	}()
}
