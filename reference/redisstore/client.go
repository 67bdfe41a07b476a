package redisstore

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

var errBadURL = errors.New("the Redis URL must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], " +
	"or start with rediss:// or unix://; percent-encode any of / ? # % in a password")

func clientOptions(rawURL string, timeout time.Duration) (*redis.Options, error) {
	// The parsers' errors quote the URL. And after a stray / ? or #, they take a
	// password's start for the port and its rest for the path, and quote those.
	rawURL = strings.TrimSpace(rawURL)
	u, err := url.Parse(rawURL)
	if err != nil || !strings.Contains(rawURL, "://") || strings.Contains(u.Opaque+u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errBadURL
	}
	o, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	// go-redis would send a command again when its reply is lost, and a script
	// that ran twice would repeat an event. The pool tests an idle connection
	// before it lends it, so a dead one costs no request even without retries.
	o.MaxRetries, o.DialerRetries = -1, 1
	// Otherwise a context's deadline would not reach the socket.
	o.ContextTimeoutEnabled = true
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = timeout, timeout, timeout
	// Nothing here uses the pushes of RESP3.
	o.Protocol, o.MaintNotificationsConfig = 2, &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return o, nil
}

func (r *Redis) newClient() *redis.Client { return redis.NewClient(new(r.dial)) }

// keyWithID matches the end of a key that holds a session ID.
var keyWithID = regexp.MustCompile(`(session|leases|events|order):[^\s']+`)

// failure makes an error of go-redis fit for a log. Redis may quote a key that
// its ACL forbids, or a command that it does not know, AUTH included.
func (r *Redis) failure(err error) error {
	if err == nil {
		return nil
	}
	text := keyWithID.ReplaceAllString(err.Error(), "$1:ID")
	if r.dial.Password != "" {
		text = strings.ReplaceAll(text, r.dial.Password, "[redacted]")
	}
	if text != err.Error() {
		err = errors.New(text)
	}
	return fmt.Errorf("redis at %s: %w", r.dial.Addr, err)
}
