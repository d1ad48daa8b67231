package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// warmReads takes many short turns, as the differences are smaller than the drift between long ones.
func warmReads(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	plain, mounted := filepath.Join(b.scratch, "plain"), filepath.Join(b.scratch, "mounted")
	for _, dir := range []string{plain, mounted} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if _, err := b.sh(dir, unpack+"; "+commitAll+"; "+settleGit+"; sync -f ."); err != nil {
			return err
		}
	}
	turns := []struct {
		dir       string
		inSession bool
	}{{plain, false}, {mounted, false}, {mounted, true}}
	results := table{{"warm", "plain", "mount", "/ plain", "run", "/ plain"}}
	err := b.mounted(mounted, func() error {
		for _, work := range []chore{{name: "git status", script: "git status --short"}, {name: "grep -r", script: searchAll}} {
			times := make([][]time.Duration, len(turns))
			for turn := range 8 * b.runs * len(turns) {
				i := turn % len(turns)
				took, err := b.timedInside(turns[i].dir, work.script, turns[i].inSession)
				if err != nil {
					return err
				}
				times[i] = append(times[i], took)
			}
			base, outside, inside := median(times[0]), median(times[1]), median(times[2])
			results.add(work.name, milliseconds(base), milliseconds(outside), multiple(outside, base), milliseconds(inside), multiple(inside, base))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return results.print()
}
