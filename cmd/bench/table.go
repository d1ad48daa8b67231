package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

func median[T ~int64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func megabytes(bytes int64) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }

func multiple(d, base time.Duration) string { return fmt.Sprintf("%.2fx", d.Seconds()/base.Seconds()) }

// A table is a row of headings, and then rows that each start with their name.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) print() error {
	width := 0
	for _, row := range t {
		width = max(width, len(row[0]))
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 0, ' ', tabwriter.AlignRight)
	for _, row := range t {
		fmt.Fprintf(out, "%-*s\t   %s\t\n", width, row[0], strings.Join(row[1:], "\t   "))
	}
	return out.Flush()
}
