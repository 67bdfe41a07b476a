package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// A visitor is a kind of client in the churn. Each opens a session, and none deletes it.
type visitor struct {
	name     string
	interval time.Duration // between arrivals
	act      func(*client) error
}

var visitors = []visitor{
	{"call once and leave", 10 * time.Millisecond, (*client).echo},
	{"drop a GET stream", 20 * time.Millisecond, dropGet},
	{"drop a call's stream", 20 * time.Millisecond, dropCall},
	{"never read JSON replies", 4 * time.Second, neverRead("application/json")},
	{"never read streams", 4 * time.Second, neverRead(acceptStream)},
}

func (v visitor) visit(s *server) error {
	c, err := s.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	if err = c.open(); err == nil {
		err = v.act(c)
	}
	if err != nil {
		return fmt.Errorf("clients that %s: %w", v.name, err)
	}
	return nil
}

// dropGet leaves a notification in the session's log, too.
func dropGet(c *client) error {
	if _, _, err := c.ask(c.session, toolCall(1, "push", "{}")); err != nil {
		return err
	}
	defer time.Sleep(time.Second)
	return c.openStream(http.MethodGet, c.session, "")
}

// dropCall leaves at once, and the call runs on for a second.
func dropCall(c *client) error {
	return c.openStream(http.MethodPost, c.session, toolCall(1, "slow", `{"ms":1000}`))
}

// neverRead sends calls until the server cuts the connection, which it must.
func neverRead(accept string) func(*client) error {
	arguments := `{"text":"` + strings.Repeat("x", 32<<10) + `"}`
	return func(c *client) error {
		for id := 1; id < 10_000; id++ {
			if err := c.send(http.MethodPost, accept, c.session, toolCall(id, "echo", arguments)); errors.Is(err, os.ErrDeadlineExceeded) {
				break
			} else if err != nil {
				return nil //nolint:nilerr // the cut is what is wanted
			}
		}
		return errors.New("the server did not cut the connection")
	}
}
