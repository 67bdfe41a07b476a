package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// target is a figure, and the most that it may be.
type target struct {
	name        string
	value, most float64
	unit        string
}

// printTargets reports whether all of them hold.
func printTargets(out io.Writer, targets []target) bool {
	rows, hold := [][]string{{"Target", "Measured", "At most", ""}}, true
	for _, t := range targets {
		verdict := "holds"
		if !(t.value <= t.most) { // NaN holds nothing
			verdict, hold = "MISSED", false
		}
		rows = append(rows, []string{t.name, fmt.Sprintf("%.3f %s", t.value, t.unit), fmt.Sprintf("%g %s", t.most, t.unit), verdict})
	}
	printTable(out, rows)
	return hold
}

func printTable(out io.Writer, rows [][]string) {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	fmt.Fprintln(columns)
	columns.Flush()
}

func nanoseconds(seconds float64) string  { return fmt.Sprintf("%.0f ns", seconds*1e9) }
func microseconds(seconds float64) string { return fmt.Sprintf("%.1f µs", seconds*1e6) }
func milliseconds(seconds float64) string { return fmt.Sprintf("%.1f ms", seconds*1e3) }
func kilobytes(bytes float64) string      { return fmt.Sprintf("%.2f KB", bytes/1e3) }
func megabytes(bytes float64) string      { return fmt.Sprintf("%.0f MB", bytes/1e6) }
func whole(count float64) string          { return fmt.Sprintf("%.0f", count) }
func seconds(s float64) string            { return fmt.Sprintf("%.2f s", s) }
