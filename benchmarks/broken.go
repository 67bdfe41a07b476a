package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcp-conform/mcp-conform/fixtures"
	"github.com/mcp-conform/mcp-conform/fixtures/servers"
)

// brokenAtOnce lets the runs that only wait overlap.
const brokenAtOnce = 4

func broken(ctx context.Context, _ settings, out io.Writer) ([]target, error) {
	variants := fixtures.Broken()
	times, peaks := make([]float64, len(variants)), make([]float64, len(variants))
	rows := make([][]string, len(variants))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(brokenAtOnce)
	for i, variant := range variants {
		group.Go(func() error {
			exit, took, err := runAgainst(ctx, variant.Name)
			if err == nil {
				times[i], peaks[i] = took.Seconds(), float64(exit.SysUsage().(*syscall.Rusage).Maxrss<<10)
				rows[i] = []string{variant.Name, strconv.Itoa(exit.ExitCode()), seconds(times[i]), megabytes(peaks[i])}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	printTable(out, slices.Insert(rows, 0, []string{"Target", "Exit", "Time", "Peak memory"}))
	return []target{
		{"Longest run", slices.Max(times), 30, "s"},
		{"Peak resident memory", slices.Max(peaks) / 1e6, 200, "MB"},
	}, nil
}

// runAgainst checks a server with a fault, at default settings. A run that passes is an error.
func runAgainst(ctx context.Context, fault string) (*exec.ExitError, time.Duration, error) {
	server, err := serve("--fault", fault)(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer server.Stop()
	run, err := servers.Command(ctx, "run", server.URL)
	if err != nil {
		return nil, 0, err
	}
	began := time.Now()
	err = run.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return exit, time.Since(began), nil
	}
	return nil, 0, errors.Join(fmt.Errorf("the run against %s did not end with an exit code above 0", fault), err)
}
