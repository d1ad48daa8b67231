package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// baselineCost shows what a mount costs while a shell is inside a clean checkout, beside
// what git takes to copy the same tree, and to find that nothing in it has changed.
func baselineCost(b *bench) error {
	if err := b.configureGit(); err != nil {
		return err
	}
	results := table{{"a shell inside", "first mount", "git add -A", "later mount", "git status", "/ git status", "store", "/ project", "idle CPU"}}
	for _, files := range []int{b.size(20_000, 1_000), b.size(200_000, 2_000)} {
		err := b.inFolder(func(dir string) error {
			project := filepath.Join(dir, "project")
			if err := checkOut(b, project, files); err != nil {
				return err
			}
			var m baselineTimes
			if err := b.withProcessIn(project, func() error { return m.measure(b, project, files) }); err != nil {
				return err
			}
			later, status := median(m.later), median(m.status)
			results.add(humanize.Comma(int64(files))+" files", milliseconds(median(m.first)), milliseconds(median(m.shadow)),
				milliseconds(later), milliseconds(status), multiple(later, status),
				megabytes(m.store), fmt.Sprintf("%.1f%%", 100*float64(m.store)/float64(m.project)), m.idle.String())
			return nil
		})
		if err != nil {
			return err
		}
	}
	return results.print()
}

// checkOut makes a packed repository of so many files, with half as many again in node_modules.
func checkOut(b *bench, dir string, files int) error {
	const perDirectory = 20
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range files + files/2 {
		top := "src"
		if i >= files {
			top = "node_modules"
		}
		folder := filepath.Join(dir, top, strconv.Itoa(i/perDirectory/perDirectory), strconv.Itoa(i/perDirectory))
		var text strings.Builder
		for range 10 + rng.IntN(140) { // 3 KiB on average
			fmt.Fprintf(&text, "export const name%d = call(%d, %d);\n", rng.IntN(1e4), rng.IntN(1e3), rng.IntN(1e3))
		}
		err := errors.Join(b.ctx.Err(), os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, strconv.Itoa(i)+".js"), []byte(text.String()), 0o644))
		if err != nil {
			return err
		}
	}
	_, err := b.sh(dir, `echo {} >package.json; echo node_modules >.gitignore; git init -q; git -c core.bigFileThreshold=1 add -A; git commit -qm all
		git -c pack.window=0 repack -qad; sleep 1; git status; sync -f .`)
	return err
}

// withProcessIn runs work while a process has its current directory in dir.
func (b *bench) withProcessIn(dir string, work func() error) error {
	shell := exec.Command("sleep", "infinity")
	shell.Dir = dir
	if err := shell.Start(); err != nil {
		return err
	}
	err := errors.Join(work(), shell.Process.Kill())
	_ = shell.Wait() // it was killed
	return err
}

type baselineTimes struct {
	first, shadow, later, status []time.Duration
	store, project               int64 // on the disk
	idle                         time.Duration
}

func (m *baselineTimes) measure(b *bench, dir string, files int) (err error) {
	if m.project, err = b.diskUsage(dir); err != nil {
		return err
	}
	for run := range b.runs {
		if err := errors.Join(remove(filepath.Join(dir, storeName)), remove(filepath.Join(b.scratch, "state"))); err != nil {
			return err
		}
		shadow := filepath.Join(b.scratch, "home", "shadow")
		took, err := b.sh(dir, `git init -q --bare ~/shadow; git --git-dir ~/shadow --work-tree . add -A`)
		m.shadow = append(m.shadow, took)
		if err = errors.Join(err, remove(shadow)); err != nil {
			return err
		}
		if err := m.mountTwice(b, dir, files, run == 0); err != nil {
			return err
		}
	}
	total, err := b.diskUsage(dir) // which counts a hard link once
	m.store = total - m.project
	return err
}

func (m *baselineTimes) mountTwice(b *bench, dir string, files int, watchIdle bool) error {
	for _, times := range []*[]time.Duration{&m.first, &m.later} {
		if _, err := b.sh(dir, "sync -f ."); err != nil {
			return err
		}
		began := time.Now()
		err := b.mounted(dir, func() (err error) {
			*times = append(*times, time.Since(began))
			if err = b.expectCovered(dir, files); err == nil && watchIdle && times == &m.later {
				m.idle, err = b.idleCPU(dir)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	took, err := b.timed(dir, "git", "status")
	m.status = append(m.status, took)
	return err
}

func (b *bench) expectCovered(dir string, files int) error {
	output, err := b.command(dir, b.parallax, "status", "--json")
	if err != nil {
		return err
	}
	var status struct {
		Baseline struct{ Files, Pending int }
	}
	if err := json.Unmarshal([]byte(output), &status); err != nil {
		return err
	}
	if got := status.Baseline; got.Files < files || got.Pending > 0 {
		return fmt.Errorf("the mount returned with %d of %d files covered, and %d pending", got.Files, files, got.Pending)
	}
	return nil
}

func (b *bench) idleCPU(dir string) (time.Duration, error) {
	daemon, err := b.daemonOf(dir)
	if err != nil {
		return 0, err
	}
	time.Sleep(time.Duration(b.size(15, 1)) * time.Second)
	before := footprintOf(daemon).cpu
	time.Sleep(time.Duration(b.size(10, 1)) * time.Second)
	return footprintOf(daemon).cpu - before, nil
}

func (b *bench) diskUsage(dir string) (int64, error) {
	output, err := b.command(dir, "du", "--summarize", "--block-size=1", ".")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.Fields(output)[0], 10, 64)
}
