package wire

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"sync"
)

// Trail is what one MCP client has done: its exchanges, and the cookies with
// which a balancer keeps it on one instance.
type Trail struct {
	cookies *cookiejar.Jar

	mu        sync.Mutex
	exchanges []*Exchange
}

// NewTrail returns the trail of a client that has done nothing yet.
func NewTrail() *Trail {
	jar, _ := cookiejar.New(nil) // never fails
	return &Trail{cookies: jar}
}

// Fork returns a trail that has this one's cookies and its first n exchanges.
func (t *Trail) Fork(n int) *Trail {
	return &Trail{cookies: t.cookies, exchanges: t.Exchanges()[:n]}
}

// Exchanges returns the exchanges in the order in which they began.
func (t *Trail) Exchanges() []*Exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.exchanges)
}

// Cookies returns the cookies that are due at a URL.
func (t *Trail) Cookies(at *url.URL) []*http.Cookie { return t.cookies.Cookies(at) }

func (t *Trail) add(x *Exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exchanges = append(t.exchanges, x)
}

func (t *Trail) keepCookies(response *http.Response) {
	t.cookies.SetCookies(response.Request.URL, response.Cookies())
}
