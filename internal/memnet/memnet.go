// Package memnet is a network in memory. Unlike a socket, it lets the clock of
// testing/synctest run, so that tests wait out TTLs and timeouts in no time.
package memnet

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcp-conform/mcp-conform/internal/latency"
)

// Network connects Dial with the listeners that it has made. The zero value is ready.
type Network struct {
	// RoundTrip delays the bytes of each direction by half of it.
	RoundTrip time.Duration

	dials     atomic.Int32
	mu        sync.Mutex
	listeners []*listener
}

// Listen returns a listener with a loopback address of its own.
func (n *Network) Listen() (net.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &listener{
		address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1 + len(n.listeners)},
		waiting: make(chan net.Conn), closed: make(chan struct{}),
	}
	n.listeners = append(n.listeners, l)
	return l, nil
}

// Dial connects to the listener with the address's port, whatever its host.
func (n *Network) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	l := n.find(address)
	if l == nil {
		return nil, refused
	}
	client, server := net.Pipe()
	select {
	case l.waiting <- accepted{server, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(n.dials.Add(1))}}:
		return n.delayed(client), nil
	case <-l.closed:
		return nil, refused
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (n *Network) delayed(far net.Conn) net.Conn {
	if n.RoundTrip == 0 {
		return far
	}
	near, relay := net.Pipe()
	go latency.Relay(relay, far, n.RoundTrip)
	return near
}

func (n *Network) find(address string) *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, port, _ := net.SplitHostPort(address)
	for _, l := range n.listeners {
		if l.address.String() == "127.0.0.1:"+port {
			return l
		}
	}
	return nil
}

// accepted is a server's end of a connection, with an address that tells it from the others.
type accepted struct {
	net.Conn
	from net.Addr
}

func (c accepted) RemoteAddr() net.Addr { return c.from }

type listener struct {
	address net.Addr
	waiting chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func (l *listener) Addr() net.Addr { return l.address }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.waiting:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}
