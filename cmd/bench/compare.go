package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A workload is chores that follow one another in one directory.
type workload struct {
	name   string
	setUp  string // fills the directory once, and may download
	chores []chore
}

type chore struct {
	name, script string
	before       string // is not timed
	times        int    // if it is short, and can be done again
}

// timings are the samples of each chore, by name.
type timings map[string][]time.Duration

// A filesystem serves the tree in top/tree somewhere, for as long as work runs there.
type filesystem func(b *bench, top string, work func(dir string) error) error

type place struct {
	name      string
	serve     filesystem
	inSession bool
}

// fuse-overlayfs is a FUSE filesystem that captures nothing.
var places = []place{
	{name: "plain", serve: onPlain},
	{name: "fuse-overlayfs", serve: onOverlay},
	{name: "mount", serve: onParallax},
	{name: "run", serve: onParallax, inSession: true},
}

func onPlain(_ *bench, top string, work func(string) error) error {
	return work(filepath.Join(top, "tree"))
}

// onOverlay has all files in the upper layer, so that none is copied before a change.
func onOverlay(b *bench, top string, work func(string) error) error {
	if _, err := b.sh(top, "mkdir lower work merged; fuse-overlayfs -o lowerdir=lower,upperdir=tree,workdir=work merged"); err != nil {
		return err
	}
	dir := filepath.Join(top, "merged")
	return errors.Join(work(dir), b.finish("fusermount3", "-u", dir))
}

func onParallax(b *bench, top string, work func(string) error) error {
	dir := filepath.Join(top, "tree")
	return b.mounted(dir, func() error { return work(dir) })
}

// compare times workloads in each place, on an idle machine and on a busy one.
func compare(b *bench, workloads []workload) error {
	if _, err := exec.LookPath("fuse-overlayfs"); err != nil {
		return fmt.Errorf("%w; install the package of that name", err)
	}
	for _, w := range workloads {
		idle, busy := b.match.MatchString(w.name+", idle"), b.match.MatchString(w.name+", busy")
		if !idle && !busy {
			continue
		}
		err := b.inFolder(func(template string) error {
			if _, err := b.sh(template, w.setUp); err != nil {
				return err
			}
			if idle {
				if err := takeTurns(b, w.name+", idle", template, w.chores); err != nil || !busy {
					return err
				}
			}
			return b.whileBusy(func() error { return takeTurns(b, w.name+", busy", template, w.chores) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// whileBusy runs work while other programs want every core, as during a build.
func (b *bench) whileBusy(work func() error) error {
	for range runtime.NumCPU() {
		hog := exec.CommandContext(b.ctx, "sh", "-c", "while :; do :; done")
		if err := hog.Start(); err != nil {
			return err
		}
		defer func() { _, _ = hog.Process.Kill(), hog.Wait() }()
	}
	return work()
}

func takeTurns(b *bench, title, template string, chores []chore) error {
	times := []timings{{}, {}, {}, {}}
	for run := range b.runs {
		for _, first := range [...]int{0, 1, 3, 2} { // in four runs, each inherits the leftovers of each other once
			i := (first + run) % len(places)
			if err := takeTurn(b, places[i], template, chores, times[i]); err != nil {
				return fmt.Errorf("%s, %s: %w", title, places[i].name, err)
			}
		}
	}
	results := table{{title, places[0].name}}
	for _, p := range places[1:] {
		results[0] = append(results[0], p.name, "/ plain")
	}
	for _, c := range chores {
		plain := median(times[0][c.name])
		row := []string{c.name, milliseconds(plain)}
		for _, other := range times[1:] {
			row = append(row, milliseconds(median(other[c.name])), multiple(median(other[c.name]), plain))
		}
		results.add(row...)
	}
	results.add("")
	return results.print()
}

// takeTurn gives a place the same path each time, since caches and a session's home go by that.
func takeTurn(b *bench, p place, template string, chores []chore, times timings) (err error) {
	top := filepath.Join(b.scratch, p.name)
	defer func() { err = errors.Join(err, remove(top)) }()
	if _, err := b.command(b.scratch, "sh", "-ec", `mkdir "$1"; cp -a "$0" "$1/tree"; sync -f .`, template, top); err != nil {
		return err
	}
	return p.serve(b, top, func(dir string) error {
		for _, c := range chores {
			for range max(c.times, 1) {
				if _, err := b.timedInside(dir, c.before, p.inSession); err != nil {
					return err
				}
				took, err := b.timedInside(dir, c.script, p.inSession)
				if err != nil {
					return err
				}
				times[c.name] = append(times[c.name], took)
			}
		}
		return nil
	})
}

// timedInside has the shell that runs a script take the time, which is so without the start of a session.
func (b *bench) timedInside(dir, script string, inSession bool) (time.Duration, error) {
	if script == "" {
		return 0, nil
	}
	argv := []string{"bash", "-ec", "began=$EPOCHREALTIME\n{\n" + script + "\n} >&2\necho $(( ${EPOCHREALTIME/./} - ${began/./} ))"}
	if inSession {
		argv = slices.Concat([]string{b.parallax, "run", "--read", filepath.Join(b.scratch, inputs), "--env", "INPUTS", "--"}, argv)
	}
	said, err := b.command(dir, argv...)
	if err != nil {
		return 0, err
	}
	microseconds, err := strconv.Atoi(strings.TrimSpace(said))
	return time.Duration(microseconds) * time.Microsecond, err
}
