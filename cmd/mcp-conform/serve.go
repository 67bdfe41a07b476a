package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/internal/demotools"
	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/metrics"
)

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the reference server",
		Long: `Run the reference server, with the tools echo {text}, slow {ms}, push {} and ask {}.

The first line on standard output is the endpoint's URL; logs go to standard error.
On SIGTERM or Ctrl-C it refuses new sessions, lets running calls finish and exits 0.

MCP_CONFORM_SECRET, if set, is the key that signs the request state of revision
2026-07-28, so that the state outlives a restart. It needs at least 16 bytes.`,
		Example: `  mcp-conform serve --addr 127.0.0.1:0
  mcp-conform serve --ttl 5s --ttl-policy absolute --max-sessions 100 --when-full evict
  mcp-conform serve --redis redis://127.0.0.1:6379
  mcp-conform serve --stdio`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, &flags) },
	}
	flags.register(cmd)
	return cmd
}

func serve(cmd *cobra.Command, flags *serveFlags) error {
	opts, err := flags.options(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer raiseHeapFloor()()
	disconnect, err := flags.redis.connect(cmd.Context(), &opts)
	if err != nil {
		return err
	}
	defer disconnect()
	start := startPlainServer
	if flags.fault.Name != "" {
		start = flags.fault.start
	}
	server, serveHTTP, closeServer, err := start(opts)
	if err != nil {
		return err
	}
	defer closeServer()

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal does not wait for calls

	if flags.metricsAddr != "" {
		stopMetrics, err := serveMetrics(server, flags.metricsAddr, opts.Logger)
		if err != nil {
			return fmt.Errorf("--metrics-addr: %w", err)
		}
		defer stopMetrics()
	}
	if flags.stdio {
		return server.ServeStdio(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	listener, err := net.Listen("tcp", flags.addr)
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && len(opts.AllowedHosts) == 0 {
		opts.Logger.Warn("only requests for a loopback host will be served: name this server's other hosts with --allow-host")
	}
	fmt.Fprintln(cmd.OutOrStdout(), listenerURL(listener, reference.Endpoint))
	return serveHTTP(ctx, listener)
}

// serveFunc serves HTTP until ctx ends.
type serveFunc func(ctx context.Context, listener net.Listener) error

// startPlainServer takes nothing from the fixtures: this is the server that people deploy.
func startPlainServer(opts reference.Options) (server *reference.Server, serve serveFunc, stop func(), err error) {
	if server, err = reference.New(opts); err != nil {
		return nil, nil, nil, err
	}
	demotools.Register(server)
	return server, func(ctx context.Context, listener net.Listener) error { return server.Serve(ctx, listener) }, server.Close, nil
}

func serveMetrics(server *reference.Server, addr string, logger *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics.Register(server, registry)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", server.Health)

	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("metrics stopped", "error", err)
		}
	}()
	logger.Info("serving metrics", "url", listenerURL(listener, "/metrics"))
	return func() { _ = web.Close() }, nil
}

// listenerURL names loopback in place of "every address", which cannot be dialled.
func listenerURL(listener net.Listener, path string) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String() + path
}
