// Package unconfined owns the programs that a supervisor runs outside the sandbox, on a session's behalf.
package unconfined

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallax/internal/fspath"
)

// A Runner starts no program that a session could have written.
type Runner struct {
	writable, path []string
}

// New takes the folders in which the session may write, free of symlinks.
func New(writable []string) *Runner {
	r := &Runner{writable: writable}
	r.path = slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !r.Trusts(dir) })
	return r
}

// Trusts reports whether a path exists, and lies beyond the session's reach.
func (r *Runner) Trusts(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && filepath.IsAbs(path) && !slices.ContainsFunc(r.writable, func(dir string) bool {
		return fspath.Within(path, dir) || fspath.Within(resolved, dir)
	})
}

// Find returns the path of a program.
func (r *Runner) Find(program string) (string, error) {
	candidates := []string{program}
	if !strings.Contains(program, "/") {
		candidates = nil
		for _, dir := range r.path {
			candidates = append(candidates, filepath.Join(dir, program))
		}
	}
	for _, path := range candidates {
		if _, err := exec.LookPath(path); err == nil && r.Trusts(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed, or lies where a session can write", program)
}

// A Command is a program with its arguments. Its streams may be nil.
type Command struct {
	Args     []string
	Dir      string   // by default the root, which holds no mount busy
	Env      []string // besides the supervisor's
	In       io.Reader
	Out, Err io.Writer
}

// elsewhere are the variables that point git at another repository, as a hook has them.
var elsewhere = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_CONFIG"}

// Run returns the exit code. A supervisor reaps whichever child ends, so a shell passes that on through a pipe.
func (r *Runner) Run(ctx context.Context, c Command) (code int, _ error) {
	program, err := r.Find(c.Args[0])
	if err != nil {
		return 0, err
	}
	status, told, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer status.Close()
	cmd := exec.CommandContext(ctx, "/bin/sh", slices.Concat([]string{"-c", `"$@" 3>&-; echo $? >&3`, "sh", program}, c.Args[1:])...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = filepath.Join("/", c.Dir), c.In, c.Out, c.Err, []*os.File{told}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(elsewhere, name)
	})
	cmd.Env = slices.Concat(cmd.Env, c.Env, []string{"PATH=" + strings.Join(r.path, ":")})
	cmd.WaitDelay = 10 * time.Second // for a daemon that it has started, and that keeps its streams
	if err := errors.Join(cmd.Start(), told.Close()); err != nil {
		return 0, err
	}
	_ = cmd.Wait() // it may have been reaped
	said, _ := io.ReadAll(status)
	if code, err = strconv.Atoi(string(bytes.TrimSpace(said))); err != nil {
		return 0, fmt.Errorf("%s was interrupted", c.Args[0])
	}
	return code, nil
}

// Output returns what a command prints, and fails unless it succeeds.
func (r *Runner) Output(ctx context.Context, c Command) (string, error) {
	var out, complaint strings.Builder
	c.Out, c.Err = &out, &complaint
	code, err := r.Run(ctx, c)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s ended with code %d: %.500s", c.Args[0], code, strings.TrimSpace(complaint.String()))
	}
	return out.String(), err
}
