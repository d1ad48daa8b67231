// Package setup owns what "parallax setup" puts into a user's home: a line in the start files
// of shells, and a systemd unit.
//
// It keeps no record. Each addition ends in a marker that says what else was changed for its
// sake, so that it can be taken out exactly, also on another machine that shares the dotfiles.
package setup

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"parallax/cmd/internal/console"
)

// An Action is what a change does to its file.
type Action string

// The actions.
const (
	Create Action = "create"
	Edit   Action = "edit"
	Delete Action = "delete"
)

// A Change is one to a single file.
type Change struct {
	Path           string
	Action         Action
	Added, Removed []string // lines
	Err            error    // why it cannot be made, if that shows beforehand

	apply func() error
}

// Apply makes the change.
func (c Change) Apply() error {
	if c.Err != nil {
		return c.Err
	}
	return c.apply()
}

// A user says where things lie.
type user struct {
	home, config string
}

func currentUser() (user, error) {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return user{}, console.Failed("set it to your home directory", "HOME is not an absolute path")
	}
	u := user{home: filepath.Clean(home), config: os.Getenv("XDG_CONFIG_HOME")}
	if !filepath.IsAbs(u.config) {
		u.config = filepath.Join(home, ".config")
	}
	return u, nil
}

// Plan returns what is still to be changed for some shells, or with none, for the user's own.
func Plan(shells []string, notice func(string)) (changes []Change, err error) {
	u, err := currentUser()
	if err != nil {
		return nil, err
	}
	program, err := findProgram()
	if err != nil {
		return nil, err
	}
	if len(shells) == 0 {
		shells = []string{filepath.Base(cmp.Or(os.Getenv("SHELL"), "bash"))}
	}
	for _, shell := range shells {
		if !slices.Contains(Shells, shell) {
			notice(fmt.Sprintf(`%s cannot follow mounts, so only ~/.profile gets a line; name another shell if you use one, as in "parallax setup bash"`, shell))
		}
		for _, file := range u.startFiles(shell) {
			changes = append(changes, planLine(file, u.startLine(shell, program), notice)...)
		}
	}
	if hasSystemd() {
		changes = append(changes, u.planUnit(program)...)
	}
	return distinct(changes), nil
}

// PlanRemoval returns the changes that take out all that Plan can put in.
func PlanRemoval() (changes []Change, err error) {
	u, err := currentUser()
	if err != nil {
		return nil, err
	}
	for _, file := range u.allStartFiles() {
		changes = append(changes, planLineRemoval(file)...)
	}
	return distinct(append(changes, u.planUnitRemoval()...)), nil
}

// distinct keeps the first change to each file, since one start file is often a link to another.
func distinct(changes []Change) (kept []Change) {
	for _, change := range changes {
		repeats := func(other Change) bool {
			return other.Path == change.Path || change.Action == Edit && sameFile(other.Path, change.Path)
		}
		if !slices.ContainsFunc(kept, repeats) {
			kept = append(kept, change)
		}
	}
	return kept
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// findProgram prefers the name on the PATH, which may be a symlink that outlasts an upgrade.
func findProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, err := exec.LookPath("parallax")
	if err == nil && sameFile(onPath, program) {
		program = onPath
	}
	if strings.ContainsFunc(program, unicode.IsControl) {
		return "", console.Failed("install it in another folder", "the path of parallax, %q, cannot be written on one line", program)
	}
	return program, nil
}
