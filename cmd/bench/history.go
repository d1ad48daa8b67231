package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// restore compares the ways of getting a deleted tree back.
func restore(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	ways := []struct {
		name    string
		serve   filesystem
		command []string
	}{
		{"git checkout, on a plain directory", onPlain, []string{"git", "checkout", "-q", "--", "."}},
		{"parallax undo", onParallax, []string{b.parallax, "undo"}},
		{"parallax rollback", onParallax, []string{b.parallax, "rollback", "before"}},
	}
	times, entries := timings{}, 0
	err := b.inFolder(func(top string) error {
		const setUp = "mkdir tree; cd tree; " + unpack + "; " + commitAll
		if _, err := b.sh(top, setUp); err != nil {
			return err
		}
		for turn := range b.runs * len(ways) {
			way := ways[turn%len(ways)]
			err := way.serve(b, top, func(dir string) (err error) {
				took, count, err := deleteAndTime(b, dir, way.command)
				times[way.name], entries = append(times[way.name], took), count
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	results := table{{fmt.Sprintf("restore, of %s deleted entries", humanize.Comma(int64(entries))), "time", "/ git"}}
	for _, way := range ways {
		results.add(way.name, milliseconds(median(times[way.name])), multiple(median(times[way.name]), median(times[ways[0].name])))
	}
	return results.print()
}

// deleteAndTime checks that command brings the whole tree back.
func deleteAndTime(b *bench, dir string, command []string) (took time.Duration, entries int, err error) {
	const fingerprint = "find src | sort; find src -type f | sort | xargs -d '\n' cat | cksum"
	want, err := b.command(dir, "sh", "-c", fingerprint)
	if err == nil && command[0] == b.parallax {
		_, err = b.command(dir, b.parallax, "snapshot", "-m", "before")
	}
	if err == nil {
		_, err = b.sh(dir, "rm -rf src; sync")
	}
	if err == nil {
		took, err = b.timed(dir, command...)
	}
	if err != nil {
		return 0, 0, err
	}
	got, err := b.command(dir, "sh", "-c", fingerprint)
	if err == nil && got != want {
		err = errors.New("the tree came back different")
	}
	return took, strings.Count(want, "\n"), err
}

// longHistory shows whether everyday commands slow down as snapshots pile up.
func longHistory(b *bench) error {
	sizes := []int{100, b.size(100_000, 2_000)}
	dirOf := func(snapshots int) string { return filepath.Join(b.scratch, fmt.Sprint(snapshots)) }
	for _, snapshots := range sizes {
		if err := pileUp(b, dirOf(snapshots), snapshots); err != nil {
			return err
		}
	}
	times := map[int]timings{sizes[0]: {}, sizes[1]: {}}
	for range 5 * b.runs { // these are short, and so noisy
		for _, snapshots := range sizes {
			if err := timeQueries(b, dirOf(snapshots), times[snapshots]); err != nil {
				return err
			}
		}
	}
	results := table{{"history", "100 snapshots", humanize.Comma(int64(sizes[1])), "/ smallest"}}
	for _, query := range append([]query{{command: "mount"}}, queries...) {
		short, long := median(times[sizes[0]][query.command]), median(times[sizes[1]][query.command])
		results.add(query.command, milliseconds(short), milliseconds(long), multiple(long, short))
	}
	return results.print()
}

// A query is a command that reads history, and a word that its answer must have.
type query struct{ command, prints string }

// Each of these has an answer of the same length in a short history and in a long one. The file
// "rare" changed only in the first snapshot and the last, and "file7" in every fiftieth.
var queries = []query{
	{"log -n 50", "file7"},
	{"log rare", "rare"},
	{"log -n 2 file7", "file7"},
	{"cat 1 rare", "original"},
	{"cat 20 file7", "7"},
}

func timeQueries(b *bench, dir string, times timings) error {
	start := time.Now()
	return b.mounted(dir, func() error {
		times["mount"] = append(times["mount"], time.Since(start))
		for _, query := range queries {
			took, err := b.timedPrinting(dir, query.prints, append([]string{b.parallax}, strings.Fields(query.command)...)...)
			if err != nil {
				return err
			}
			times[query.command] = append(times[query.command], took)
		}
		return nil
	})
}

// pileUp runs real commands: with job control, each subshell is one.
func pileUp(b *bench, dir string, snapshots int) error {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "rare"), []byte("original\n"), 0o644)); err != nil {
		return err
	}
	return b.mounted(dir, func() error {
		script := fmt.Sprintf("set -m; (echo first >rare); for ((i = 2; i < %d; i++)); do (echo $i >> file$((i %% 50))); done; (echo last >rare)", snapshots)
		if _, err := b.command(dir, "bash", "-c", script); err != nil {
			return err
		}
		var newest struct{ ID int }
		line, err := b.command(dir, b.parallax, "log", "--json", "-n", "1")
		err = errors.Join(err, json.Unmarshal([]byte(line), &newest))
		if err == nil && newest.ID < snapshots {
			return fmt.Errorf("%d commands made only %d snapshots", snapshots, newest.ID)
		}
		return err
	})
}
