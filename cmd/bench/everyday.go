package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Background maintenance would run into the next step.
const gitConfig = `[user]
name = Bench
email = bench@example.invalid
[gc]
auto = 0
[maintenance]
auto = false
`

func (b *bench) configureGit() error {
	return os.WriteFile(filepath.Join(b.scratch, "gitconfig"), []byte(gitConfig), 0o600)
}

const (
	unpack    = `tar -x --no-same-owner -f "$SCRATCH/source.tar"`
	commitAll = "git init -q; git add src; git commit -q -m source"
)

type chore struct {
	name, script string
	small        bool // it makes many small changes
}

// allChores is the name of their sum.
const allChores = "all of it"

// chores follow one another in one directory.
var chores = []chore{
	{name: "untar", script: unpack, small: true},
	{name: "git commit", script: commitAll, small: true},
	{name: "sed -i", script: "find src/crypto src/net -name '*.go' -exec sed -i s/return/yield/ {} +", small: true},
	{name: "git checkout", script: "git checkout -q -- .", small: true},
	{name: "write 128 MiB", script: "dd status=none if=/dev/zero of=fresh bs=1M count=128"},
	{name: "overwrite 64 MiB", script: "dd status=none if=/dev/zero of=existing bs=1M count=64 conv=notrunc"},
	{name: "append 4 KiB, 5,000 times", script: "dd status=none if=/dev/zero of=appended bs=4K count=5000"},
	{name: "rm -rf", script: "rm -rf src", small: true},
}

// A contender serves the tree in top/tree somewhere, for as long as work runs there.
type contender func(b *bench, top string, work func(dir string) error) error

func onPlain(_ *bench, top string, work func(string) error) error {
	return work(filepath.Join(top, "tree"))
}

func onOverlay(b *bench, top string, work func(string) error) error {
	if _, err := b.sh(top, "mkdir upper work merged; fuse-overlayfs -o lowerdir=tree,upperdir=upper,workdir=work merged"); err != nil {
		return err
	}
	dir := filepath.Join(top, "merged")
	return errors.Join(work(dir), b.finish("fusermount3", "-u", dir))
}

func onParallax(b *bench, top string, work func(string) error) error {
	dir := filepath.Join(top, "tree")
	return b.mounted(dir, func() error { return work(dir) })
}

// timings are the samples of each chore, by name.
type timings map[string][]time.Duration

// everyday compares parallax with a plain directory, and with a FUSE filesystem that captures nothing.
func everyday(b *bench) error { return compare(b, "everyday", chores) }

// busy does so while other programs want every core, as during a build.
func busy(b *bench) error {
	for range runtime.NumCPU() {
		hog := exec.CommandContext(b.ctx, "sh", "-c", "while :; do :; done")
		if err := hog.Start(); err != nil {
			return err
		}
		defer func() { _, _ = hog.Process.Kill(), hog.Wait() }()
	}
	return compare(b, "on a busy machine", []chore{chores[0], chores[len(chores)-1]})
}

func compare(b *bench, title string, chores []chore) error {
	if _, err := exec.LookPath("fuse-overlayfs"); err != nil {
		return fmt.Errorf("%w; install the package of that name", err)
	}
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	contenders := []contender{onPlain, onOverlay, onParallax}
	times := []timings{{}, {}, {}}
	for run := range b.runs {
		for turn := range contenders {
			i := (run + turn) % len(contenders) // so that none always inherits the same one's leftovers
			if err := contend(b, contenders[i], chores, times[i]); err != nil {
				return err
			}
		}
	}

	results := table{{title, "plain", "fuse-overlayfs", "/ plain", "parallax", "/ plain", "/ fuse-overlayfs"}}
	product, factors := 1.0, 0.0
	for _, chore := range chores {
		plain, overlay, parallax := median(times[0][chore.name]), median(times[1][chore.name]), median(times[2][chore.name])
		results.add(chore.name, milliseconds(plain), milliseconds(overlay), multiple(overlay, plain),
			milliseconds(parallax), multiple(parallax, plain), multiple(parallax, overlay))
		if chore.small {
			product, factors = product*parallax.Seconds()/overlay.Seconds(), factors+1
		}
	}
	results.add("many small changes, geometric mean", "", "", "", "", "", fmt.Sprintf("%.2fx", math.Pow(product, 1/factors)))
	return results.print()
}

// packSource archives the source of Go's standard library.
func packSource(b *bench) error {
	root, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("find Go's source: %w", err)
	}
	members := []string{"--exclude=src/cmd", "src"}
	if b.quick {
		members = []string{"src/crypto", "src/net"}
	}
	// A toolchain in the module cache is read-only.
	tar := []string{"tar", "-c", "--dereference", "--mode=u+w", "-f", filepath.Join(b.scratch, "source.tar")}
	_, err = b.command(strings.TrimSpace(string(root)), append(tar, members...)...)
	return err
}

func contend(b *bench, serve contender, chores []chore, times timings) error {
	return b.inFolder(func(top string) error {
		if _, err := b.sh(top, "mkdir tree; head -c 64M /dev/urandom >tree/existing; sync -f ."); err != nil {
			return err
		}
		return serve(b, top, func(dir string) error { return b.doChores(dir, chores, times) })
	})
}

func (b *bench) doChores(dir string, chores []chore, times timings) error {
	var sum time.Duration
	for _, chore := range chores {
		took, err := b.sh(dir, chore.script)
		if err != nil {
			return err
		}
		times[chore.name], sum = append(times[chore.name], took), sum+took
	}
	times[allChores] = append(times[allChores], sum)
	return nil
}
