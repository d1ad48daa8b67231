package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const storeName = ".openparallax"

// An expense is the samples of what one operation took.
type expense struct {
	times   []time.Duration
	written []int64
}

// cost shows whether the cost of a change depends on the size of the file.
func cost(b *bench) error {
	mebibytes := b.size(1024, 32)
	var history []int64
	var deletion, rollback expense
	for range b.runs {
		err := b.inFolder(func(dir string) error {
			if _, err := b.sh(dir, fmt.Sprintf("head -c %dM /dev/urandom >dense; sync -f .", mebibytes)); err != nil {
				return err
			}
			added, err := historyOfWrite(b, dir, mebibytes/2)
			if err != nil {
				return err
			}
			history = append(history, added)
			return deleteAndRestore(b, dir, &deletion, &rollback)
		})
		if err != nil {
			return err
		}
	}

	size := func(samples []int64) string { return humanize.Comma(median(samples)) + " B" }
	results := table{{"cost, on a dense file of " + humanize.IBytes(uint64(mebibytes)<<20), "history added", "time", "the daemon wrote"}}
	results.add("write 4 KiB", size(history), "-", "-")
	results.add("delete it", "-", milliseconds(median(deletion.times)), size(deletion.written))
	results.add("roll that back", "-", milliseconds(median(rollback.times)), size(rollback.written))
	return results.print()
}

// historyOfWrite can see the store only while it is unmounted, so its figure
// includes what one mount and unmount add.
func historyOfWrite(b *bench, dir string, atMebibyte int) (int64, error) {
	var usage [2]int64
	write := fmt.Sprintf("dd status=none if=/dev/urandom of=dense bs=4K count=1 seek=%d conv=notrunc", atMebibyte*256)
	for i, script := range []string{"true", write} {
		if err := b.mounted(dir, func() error { _, err := b.sh(dir, script); return err }); err != nil {
			return 0, err
		}
		output, err := b.command(dir, "du", "--summarize", "--block-size=1", storeName)
		if err == nil {
			_, err = fmt.Sscan(output, &usage[i])
		}
		if err != nil {
			return 0, err
		}
	}
	return usage[1] - usage[0], nil
}

func deleteAndRestore(b *bench, dir string, deletion, rollback *expense) error {
	want, err := b.command(dir, "cksum", "dense")
	if err != nil {
		return err
	}
	return b.mounted(dir, func() error {
		daemon, err := b.daemonOf(dir)
		if err != nil {
			return err
		}
		id, err := b.command(dir, b.parallax, "snapshot")
		if err != nil {
			return err
		}
		if err := deletion.measure(b, dir, daemon, "rm", "dense"); err != nil {
			return err
		}
		if err := rollback.measure(b, dir, daemon, b.parallax, "rollback", id); err != nil {
			return err
		}
		got, err := b.command(dir, "cksum", "dense")
		if err == nil && got != want {
			return errors.New("the file came back with other contents")
		}
		return err
	})
}

func (e *expense) measure(b *bench, dir string, daemon int, argv ...string) error {
	before, err := bytesWritten(daemon)
	if err != nil {
		return err
	}
	took, err := b.timed(dir, argv...)
	if err != nil {
		return err
	}
	time.Sleep(1500 * time.Millisecond) // what the daemon does in the background counts too
	after, err := bytesWritten(daemon)
	e.times, e.written = append(e.times, took), append(e.written, after-before)
	return err
}

// bytesWritten counts all that a process has passed to write calls, and copied within the kernel.
func bytesWritten(pid int) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "wchar: ")
	number, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseInt(number, 10, 64)
}
