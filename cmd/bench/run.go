package main

import (
	"slices"
	"strings"
	"time"
)

// runTime measures a whole session that does nothing, on a mounted workspace.
func runTime(b *bench) error {
	results := table{{"run", "time"}}
	err := b.inFolder(func(dir string) error {
		return b.mounted(dir, func() error {
			for _, flags := range [][]string{nil, {"--offline"}, {"--allow-host", "example.invalid"}} {
				args := slices.Concat([]string{"run"}, flags, []string{"--", "true"})
				var times []time.Duration
				for range b.runs * b.size(10, 2) {
					took, err := b.timed(dir, append([]string{b.parallax}, args...)...)
					if err != nil {
						return err
					}
					times = append(times, took)
				}
				results.add(strings.Join(args, " "), milliseconds(median(times)))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return results.print()
}
