// Package agents owns the private copy of an agent's settings that a session runs with.
//
// A sandbox cannot carve a settings file out of a writable folder, and what a session
// planted there would later run unconfined. So it gets a copy, with the hooks of
// parallax in it, and only logins and transcripts are carried back.
package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/ipc"
)

// A Setup says how to start a command in a session.
type Setup struct {
	Provider
	Command []string
	// Env has the NAME=VALUE settings to add to the session's environment.
	Env []string
	// Read and Write are the files and folders that the sandbox must open to it. All exist.
	Read, Write []string

	copy *private // nil for a program that is not an agent
}

// A layout says what an agent keeps in its folder, by names relative to that.
type layout struct {
	copied []string // patterns of settings, which it may change for the session
	shared []string // instructions and extensions, which it may only read
	logins []string
	// loginKeys are the parts of a login that lie among the settings, by file.
	loginKeys map[string][][]string
	// transcripts lists the patterns of the files that belong to the project.
	transcripts func(p *private, dir string) []string
	configure   func(s *Setup, p *private) error
}

var layouts = map[string]layout{"claude": claude, "codex": codex, "gemini": gemini}

// sessionVariables lead a hook or an MCP server to its session.
var sessionVariables = []string{"PARALLAX_SESSION", "PARALLAX_SOCKET", "PARALLAX_TOKEN", "PARALLAX_OTR"}

// Prepare sets up the agent that command starts in the current directory. Any other
// program's command is returned as it is. Scratch is an empty folder, of which the
// session must be able to write only what Write names.
func Prepare(command []string, scratch, parallaxExe string) (*Setup, error) {
	provider, err := ProviderOf(command)
	s := &Setup{Provider: provider, Command: slices.Clone(command)}
	if len(command) == 0 || err != nil {
		return s, err
	}
	name := filepath.Base(command[0])
	l, known := layouts[name]
	if !known {
		return s, nil
	}
	agent, _ := wiring.Named(name)
	root := filepath.Join(scratch, name)
	p := &private{Agent: agent, layout: l, dir: agent.DirAt(root), scratch: scratch, program: parallaxExe, given: map[string]digest{}}
	s.Env, s.Read, s.Write, s.copy = []string{agent.Variable + "=" + root}, []string{parallaxExe}, []string{root}, p
	s.Read = append(s.Read, installation(command[0])...)
	err = p.fill(s)
	if err == nil {
		err = l.configure(s, p)
	}
	if _, explained := errors.AsType[*ipc.Error](err); err != nil && !explained {
		err = &ipc.Error{
			Code: codes.FailedPrecondition, Message: fmt.Sprintf("cannot give %s its own copy of its settings: %v", name, err),
			Hint: "fix that file, or move it away",
		}
	}
	return s, err
}

// Finish carries back logins and, unless the session was off the record, transcripts. Call it
// once the session's processes have ended.
func (s *Setup) Finish(otr bool) error {
	if s.copy == nil {
		return nil
	} else if err := s.copy.copyBack(otr); err != nil {
		return fmt.Errorf("keep the login and the transcripts of %s: %w", s.copy.Name, err)
	}
	return nil
}

// installation returns what a program needs to start: itself, or its npm packages and node.
func installation(program string) []string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil // whoever starts it says so
	}
	if prefix, _, packaged := strings.Cut(path, "/node_modules/"); packaged && program != "node" {
		return append(installation("node"), prefix+"/node_modules")
	}
	return []string{path}
}

// insertFlags puts flags at the end of a command's own, where they outrank those.
func insertFlags(command []string, flags ...string) []string {
	if end := slices.Index(command, "--"); end > 0 {
		return slices.Insert(command, end, flags...)
	}
	return append(command, flags...)
}

func glob(dir fs.FS, pattern string) []string {
	names, _ := fs.Glob(dir, pattern) // the catalog has checked the pattern
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
