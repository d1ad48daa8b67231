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

// rest is how long the daemon is given to finish its work, and then for how long it is watched.
const rest = 10 * time.Second

// daemonCost shows what the daemon takes when it has nothing to do, and after it has captured a change to each of many files.
func daemonCost(b *bench) error {
	sizes := []int{0, b.size(200_000, 5_000)}
	if b.large {
		sizes = append(sizes, 10*sizes[1])
	}
	results := table{{"the daemon", "touch", "memory at its peak", "at rest", "CPU in " + rest.String() + " of rest"}}
	for _, files := range sizes {
		err := b.inFolder(func(dir string) error {
			if err := populate(b, dir, files, ""); err != nil {
				return err
			}
			return b.mounted(dir, func() error {
				daemon, err := b.daemonOf(dir)
				if err != nil {
					return err
				}
				took, err := b.sh(dir, "find . -type f -exec touch {} +")
				if err != nil {
					return err
				}
				time.Sleep(rest)
				before := footprintOf(daemon)
				time.Sleep(rest)
				after := footprintOf(daemon)
				if after.resident == 0 {
					return fmt.Errorf("/proc says nothing of the daemon, process %d", daemon)
				}
				results.add(humanize.Comma(int64(files))+" files", milliseconds(took), megabytes(after.peak), megabytes(after.resident), milliseconds(after.cpu-before.cpu))
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return results.print()
}

// daemonOf returns the id of the process that serves dir.
func (b *bench) daemonOf(dir string) (int, error) {
	var status struct{ PID int }
	line, err := b.command(dir, b.parallax, "status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(line), &status)
	}
	return status.PID, err
}

// awaitRest waits for a second in which the daemon has next to nothing to do.
func (b *bench) awaitRest(dir string) error {
	daemon, err := b.daemonOf(dir)
	for start := time.Now(); err == nil; err = b.ctx.Err() {
		before := footprintOf(daemon).cpu
		time.Sleep(time.Second)
		if footprintOf(daemon).cpu-before < 20*time.Millisecond {
			return nil
		}
		if time.Since(start) > 5*time.Minute {
			return errors.New("the daemon is still at work after five minutes")
		}
	}
	return err
}

type footprint struct {
	peak, resident int64
	cpu            time.Duration
}

// footprintOf adds up a process and its children. Pages that they share count for each.
func footprintOf(pid int) (u footprint) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has gone takes nothing
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &u.peak)
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &u.resident)
	}
	u.peak, u.resident = u.peak<<10, u.resident<<10
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		var ran time.Duration
		times, _ := os.ReadFile(thread + "/schedstat")
		_, _ = fmt.Sscan(string(times), &ran)
		u.cpu += ran
		children, _ := os.ReadFile(thread + "/children")
		for word := range strings.FieldsSeq(string(children)) {
			var child int
			_, _ = fmt.Sscan(word, &child)
			its := footprintOf(child)
			u = footprint{u.peak + its.peak, u.resident + its.resident, u.cpu + its.cpu}
		}
	}
	return u
}
