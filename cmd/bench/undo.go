package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// undoMemory shows the daemon's peak memory in an undo of many files. The same daemon has
// captured the change, so its peak up to then is given too.
func undoMemory(b *bench) error {
	files := b.size(200_000, 2_000)
	create := fmt.Sprintf(`mkdir tree; for dir in $(seq %d); do mkdir tree/$dir; for file in $(seq 100); do echo new >tree/$dir/$file; done; done`, files/100)
	results := table{{"undo, of " + humanize.Comma(int64(files)) + " files", "time", "peak memory before", "with the undo"}}
	for _, change := range []struct {
		name, script string
		existing     int
	}{{"deleted", "rm -rf tree", files}, {"modified", rewriteTree, files}, {"created", create, 0}} {
		err := b.inFolder(func(dir string) error {
			if err := populate(b, filepath.Join(dir, "tree"), change.existing, "old\n"); err != nil {
				return err
			}
			return leavingAlike(b, dir, func() error {
				took, before, after, err := measureUndo(b, dir, change.script)
				results.add(change.name, milliseconds(took), megabytes(before), megabytes(after))
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	return results.print()
}

// leavingAlike runs work on a mount, and checks that the same names and bytes are there afterwards.
func leavingAlike(b *bench, dir string, work func() error) error {
	const fingerprint = "find . -name " + storeName + " -prune -o -type f -print0 | sort -z | xargs -0 -r cksum | cksum"
	want, err := b.command(dir, "sh", "-c", fingerprint)
	if err == nil {
		err = b.mounted(dir, work)
	}
	if err != nil {
		return err
	}
	got, err := b.command(dir, "sh", "-c", fingerprint)
	if err == nil && got != want {
		err = errors.New("the tree came back different")
	}
	return err
}

func measureUndo(b *bench, dir, script string) (took time.Duration, peakBefore, peakAfter int64, err error) {
	daemon, err := b.daemonOf(dir)
	if err != nil {
		return 0, 0, 0, err
	}
	id, err := b.inSnapshot(dir, script)
	if err == nil {
		err = b.awaitRest(dir)
	}
	if err != nil {
		return 0, 0, 0, err
	}
	peakBefore = footprintOf(daemon).peak
	took, err = b.timed(dir, b.parallax, "undo", id)
	return took, peakBefore, footprintOf(daemon).peak, err
}
