package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
)

// A bench is what a suite works with. Its programs see none of the user's
// settings, and parallax keeps its state in the scratch folder.
type bench struct {
	options
	ctx     context.Context
	scratch string
	env     []string
}

// inputs is the folder in the scratch folder that scripts read from.
const inputs = "inputs"

func newBench(ctx context.Context, o options) (*bench, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent) // as the mount table has it
	}
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(parent, "parallax-bench-")
	if err != nil {
		return nil, err
	}
	return &bench{options: o, ctx: ctx, scratch: scratch, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "INPUTS=" + filepath.Join(scratch, inputs), "HOME=" + filepath.Join(scratch, "home"),
		"XDG_STATE_HOME=" + filepath.Join(scratch, "state"), "GIT_CONFIG_NOSYSTEM=1",
	}}, errors.Join(os.Mkdir(filepath.Join(scratch, inputs), 0o755), os.Mkdir(filepath.Join(scratch, "home"), 0o755))
}

// size chooses between the size of an input and that for -quick.
func (b *bench) size(full, quick int) int {
	if b.quick {
		return quick
	}
	return full
}

// command runs a program in dir, and returns its output.
func (b *bench) command(dir string, argv ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, b.env, &stdout, &stderr
	// A group of its own makes it one snapshot, as under an interactive shell.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// timed is command for when the time matters, and the output does not.
func (b *bench) timed(dir string, argv ...string) (time.Duration, error) {
	start := time.Now()
	_, err := b.command(dir, argv...)
	return time.Since(start), err
}

// timedPrinting is timed for a program that must print some text.
func (b *bench) timedPrinting(dir, text string, argv ...string) (time.Duration, error) {
	start := time.Now()
	output, err := b.command(dir, argv...)
	took := time.Since(start)
	if err == nil && !strings.Contains(output, text) {
		err = fmt.Errorf("%s printed no %q, but %.200q", strings.Join(argv, " "), text, output)
	}
	return took, err
}

// inSnapshot runs a script on a mount, and returns the id of the one snapshot that it made.
func (b *bench) inSnapshot(dir, script string) (string, error) {
	var marks [2]int
	for i, script := range []string{"true", script} {
		output, err := b.command(dir, "sh", "-ec", script+`; exec "$0" snapshot`, b.parallax)
		if err == nil {
			marks[i], err = strconv.Atoi(output)
		}
		if err != nil {
			return "", err
		}
	}
	if made := marks[1] - marks[0] - 1; made != 1 {
		return "", fmt.Errorf("%s made %d snapshots, perhaps because a busy machine made it pause", script, made)
	}
	return strconv.Itoa(marks[0] + 1), nil
}

func (b *bench) sh(dir, script string) (time.Duration, error) {
	return b.timed(dir, "bash", "-ec", script)
}

// finish runs a program to its end, even after an interrupt.
func (b *bench) finish(argv ...string) error {
	calm := *b
	calm.ctx = context.WithoutCancel(b.ctx)
	_, err := calm.command(b.scratch, argv...)
	return err
}

// inFolder runs work in a new folder, and removes that.
func (b *bench) inFolder(work func(dir string) error) error {
	dir, err := os.MkdirTemp(b.scratch, "run-")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), remove(dir))
}

// mounted runs work while parallax is mounted on dir.
func (b *bench) mounted(dir string, work func() error) error {
	// An interrupt must not come between the mount and knowing of it.
	if err := b.finish(b.parallax, "mount", dir); err != nil {
		return err
	}
	return errors.Join(work(), b.finish(b.parallax, "unmount", dir))
}

// remove never reaches through a mount. It detaches any that a failure left.
func remove(dir string) error {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		return err
	}
	for _, mount := range mounts {
		if output, err := exec.Command("fusermount3", "-u", "-z", mount.Mountpoint).CombinedOutput(); err != nil {
			return fmt.Errorf("leaving %s, which has a mount: %w: %s", dir, err, output)
		}
	}
	return os.RemoveAll(dir)
}
