package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

const (
	readings = 120
	periods  = 5 // the first is warm-up, in which TTLs and timeouts run out for the first time
)

// gauges are the metrics of "serve" that are watched.
var gauges = []struct {
	name, metric string
	format       func(float64) string
	mustBeFlat   bool
}{
	{"Resident memory", "process_resident_memory_bytes", megabytes, true},
	{"Goroutines", "go_goroutines", whole, true},
	{"Open files", "process_open_fds", whole, true},
	{"Sessions", "mcp_sessions_active", whole, false}, // it follows the rate of arrivals, which a busy machine lowers
}

func churn(ctx context.Context, s settings, out io.Writer) ([]target, error) {
	metricsAddr, err := freeAddress()
	if err != nil {
		return nil, err
	}
	// The default TTL would outlast the run.
	server, err := serve("--ttl", "20s", "--metrics-addr", metricsAddr, "--log-level", "warn")(ctx)
	if err != nil {
		return nil, err
	}
	defer server.Stop()

	group, ctx := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(ctx)
	visits := make([]int, len(visitors))
	for i, v := range visitors {
		group.Go(func() error {
			visits[i] = every(running, v.interval, func() { group.Go(func() error { return v.visit(server) }) })
			return nil
		})
	}
	series, err := watch(ctx, "http://"+metricsAddr+"/metrics", s.duration)
	stop()
	if failure := group.Wait(); failure != nil || err != nil {
		return nil, cmp.Or(failure, err)
	}

	rows := [][]string{{"Clients that", "Count"}}
	for i, v := range visitors {
		rows = append(rows, []string{v.name, strconv.Itoa(visits[i])})
	}
	printTable(out, rows)
	return printGauges(out, series, s.duration), nil
}

func printGauges(out io.Writer, series []samples, duration time.Duration) (targets []target) {
	rows := [][]string{{"Median until"}}
	for period := range time.Duration(periods) {
		rows[0] = append(rows[0], (duration * (period + 1) / periods).String())
	}
	for i, g := range gauges {
		row, medians := []string{g.name}, samples{}
		for period := range slices.Chunk(series[i], readings/periods) {
			row, medians = append(row, g.format(period.median())), append(medians, period.median())
		}
		rows = append(rows, row)
		if g.mustBeFlat {
			targets = append(targets, target{g.name + " in the last period", medians[periods-1] / medians[1], 1.1, "× the second"})
		}
	}
	printTable(out, rows)
	return targets
}

// every calls f at an interval until ctx ends, and returns how often it did.
func every(ctx context.Context, interval time.Duration, f func()) (count int) {
	for tick := time.Tick(interval); ; count++ {
		select {
		case <-ctx.Done():
			return count
		case <-tick:
			f()
		}
	}
}

// watch returns the readings of each gauge.
func watch(ctx context.Context, url string, duration time.Duration) ([]samples, error) {
	series := make([]samples, len(gauges))
	tick := time.Tick(duration / readings)
	for range readings {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick:
		}
		response, err := http.Get(url)
		if err != nil {
			return nil, err
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(response.Body)
		response.Body.Close()
		if err != nil {
			return nil, err
		}
		for i, g := range gauges {
			metrics := families[g.metric].GetMetric()
			if len(metrics) != 1 {
				return nil, fmt.Errorf("the server has no metric %s", g.metric)
			}
			series[i] = append(series[i], metrics[0].GetGauge().GetValue())
		}
	}
	return series, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
