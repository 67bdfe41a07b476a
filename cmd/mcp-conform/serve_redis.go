package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/redisstore"
)

// redisFlags are the flags of serve for running several replicas.
type redisFlags struct {
	opts     redisstore.Options
	idPrefix string
	given    func(flag string) bool
}

var validIDPrefix = regexp.MustCompile(`^[A-Za-z0-9._-]{0,16}$`)

func (f *redisFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&f.idPrefix, "id-prefix", "", "start every session ID with `TEXT`, by which a balancer can tell groups of replicas apart")
	set.StringVar(&f.opts.URL, "redis", "", "share sessions with other replicas through the Redis at this `URL`; also MCP_CONFORM_REDIS")
	set.StringVar(&f.opts.Prefix, "redis-prefix", redisstore.DefaultPrefix, "start every Redis key with `TEXT`")
	set.DurationVar(&f.opts.Lease, "redis-lease", redisstore.DefaultLease, "how long a dead replica's sessions count as busy, and its calls as running")
	set.IntVar(&f.opts.Log.TotalBytes, "redis-replay-bytes", f.opts.Log.WithDefaults().TotalBytes, "the most that Redis keeps for resuming streams, over all sessions")
	f.given = set.Changed
}

// connect moves the sessions of opts, and their policy, to Redis if one is named.
func (f *redisFlags) connect(ctx context.Context, opts *reference.Options) (disconnect func(), err error) {
	if !validIDPrefix.MatchString(f.idPrefix) {
		return nil, errors.New("--id-prefix takes up to 16 letters, digits, dots, hyphens and underscores")
	}
	newID := opts.NewSessionID
	opts.NewSessionID = func() string { return f.idPrefix + newID() }

	shared := f.opts
	if shared.URL = cmp.Or(shared.URL, os.Getenv("MCP_CONFORM_REDIS")); shared.URL == "" {
		// An unset variable in `--redis "$URL"` must not quietly give each replica its own sessions.
		for _, flag := range []string{"redis", "redis-prefix", "redis-lease", "redis-replay-bytes"} {
			if f.given(flag) {
				return nil, fmt.Errorf("--%s needs a Redis URL, such as --redis redis://127.0.0.1:6379", flag)
			}
		}
		return func() {}, nil
	}
	redis.SetLogger(redisLogger{opts.Logger})
	shared.Policy, shared.Logger = *opts.Policy, opts.Logger
	connection, err := redisstore.Open(ctx, shared)
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	backend := connection.Backend()
	if len(opts.Backend.Secret) > 0 {
		backend.Secret = opts.Backend.Secret
	}
	opts.Backend, opts.Policy = backend, nil
	return func() { _ = connection.Close() }, nil
}

// redisLogger demotes go-redis's own lines, which repeat errors that the server logs.
type redisLogger struct{ *slog.Logger }

func (l redisLogger) Printf(ctx context.Context, format string, args ...any) {
	l.DebugContext(ctx, fmt.Sprintf(format, args...))
}
