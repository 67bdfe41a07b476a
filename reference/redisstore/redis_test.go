//go:build integration && unix

package redisstore_test

import (
	"context"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/mcp-conform/mcp-conform/reference/redisstore"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// patience is how long a test waits for what should come at once.
const patience = 30 * time.Second

func init() {
	logging.Disable()
	SetDefaultEventuallyTimeout(patience)
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func freeAddr() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// process is a program that can be killed and started again on the same address.
type process struct {
	t    testing.TB
	addr string
	argv []string
	cmd  *exec.Cmd
}

func startProcess(t testing.TB, addr string, argv ...string) *process {
	p := &process{t: t, addr: addr, argv: argv}
	t.Cleanup(p.kill)
	p.start()
	return p
}

func (p *process) start() {
	p.t.Helper()
	p.cmd = exec.Command(p.argv[0], p.argv[1:]...)
	p.cmd.Stderr = p.t.Output()
	g := NewWithT(p.t)
	g.Expect(p.cmd.Start()).To(Succeed())
	g.Eventually(func() error {
		conn, err := net.Dial("tcp", p.addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}).Should(Succeed(), "%s does not listen", p.argv[0])
}

func (p *process) signal(s syscall.Signal) {
	if p.cmd.Process != nil {
		_ = p.cmd.Process.Signal(s) // it may have been killed already
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	_ = p.cmd.Wait() // it reports the signal
}

// redisServer is a real Redis, and a client for looking into it.
type redisServer struct {
	*process
	admin *redis.Client
	url   string
}

func startRedis(t testing.TB, flags ...string) *redisServer {
	addr := freeAddr()
	host, port, _ := net.SplitHostPort(addr)
	argv := append([]string{"redis-server", "--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}, flags...)
	r := &redisServer{startProcess(t, addr, argv...), redis.NewClient(&redis.Options{Addr: addr}), "redis://" + addr}
	t.Cleanup(func() { r.admin.Close() })
	return r
}

// open connects a replica, by default with a timeout that no load on the machine reaches.
func (r *redisServer) open(t testing.TB, opts redisstore.Options) session.Backend {
	t.Helper()
	if opts.URL == "" {
		opts.URL = r.url
	}
	if opts.Timeout == 0 {
		opts.Timeout = patience
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	connection, err := redisstore.Open(t.Context(), opts)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { connection.Close() })
	return connection.Backend()
}

func (r *redisServer) keys() []string {
	return slices.Sorted(slices.Values(must(r.admin.Keys(context.Background(), "*").Result())))
}

// permanentKeys are all that Redis holds when there is no session.
var permanentKeys = []string{"mcp:meta", "mcp:signals"}

func (r *redisServer) info(section, name string) float64 {
	return must(strconv.ParseFloat(must(r.admin.InfoMap(context.Background(), section).Result())[section][name], 64))
}
