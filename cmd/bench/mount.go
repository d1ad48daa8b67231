package main

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// mountTime shows whether the time of a first mount depends on the size of the tree.
func mountTime(b *bench) error {
	sizes := []int{10, b.size(200_000, 5_000)}
	tree := func(files int) string { return filepath.Join(b.scratch, strconv.Itoa(files)) }
	for _, files := range sizes {
		if err := populate(b, tree(files), files, ""); err != nil {
			return err
		}
	}
	// Otherwise the mount's own fsync would pay for writing the trees.
	if _, err := b.sh(b.scratch, "sync -f ."); err != nil {
		return err
	}
	times := map[int][]time.Duration{}
	for range b.runs {
		for _, files := range sizes {
			took, err := firstMount(b, tree(files))
			if err != nil {
				return err
			}
			times[files] = append(times[files], took)
		}
	}

	results := table{{"mount", "time", "/ smallest"}}
	for _, files := range sizes {
		took := median(times[files])
		results.add(humanize.Comma(int64(files))+" files", milliseconds(took), multiple(took, median(times[sizes[0]])))
	}
	return results.print()
}

func populate(b *bench, tree string, files int, contents string) error {
	const perDirectory = 100
	for i := range files {
		dir := filepath.Join(tree, strconv.Itoa(i/perDirectory))
		if i%perDirectory == 0 {
			if err := errors.Join(b.ctx.Err(), os.MkdirAll(dir, 0o755)); err != nil {
				return err
			}
		}
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte(contents), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// firstMount times a mount, and then leaves the tree as one that never had one.
func firstMount(b *bench, dir string) (took time.Duration, err error) {
	start := time.Now()
	err = b.mounted(dir, func() error {
		took = time.Since(start)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return took, errors.Join(remove(filepath.Join(dir, storeName)), remove(filepath.Join(b.scratch, "state")))
}
