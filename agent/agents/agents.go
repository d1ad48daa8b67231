// Package agents owns the folders that a known agent has in its private home, and what passes
// between them and the user's.
//
// A sandbox cannot carve a settings file out of a writable folder, and what a session planted
// there would later run unconfined. So the agent works in folders of its own, which last however
// a session ends. Settings only go in, with the hooks of parallax added. Instructions and
// extensions are shared read-only. Logins and the project's transcripts go both ways.
package agents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/home"
	"parallax/internal/catalog"
	"parallax/internal/fspath"
	"parallax/ipc"
)

// A Place is where a session runs. Its paths are free of symlinks.
type Place struct {
	Home *home.Home
	// Project is the folder in which it may write.
	Project string
	// Scratch is an empty folder that it cannot write to, and Program is parallax.
	Scratch, Program string
	OTR              bool
	// Writable reports whether sessions can change a file.
	Writable func(path string) bool
	// KeepsTranscripts exchanges none with the user, whose Project is another tree at the same path.
	KeepsTranscripts bool
}

// A Setup says how to start a command in a session.
type Setup struct {
	Provider
	Command []string
	// Env has the NAME=VALUE settings to add to the session's environment.
	Env []string
	// Read is what the agent needs to start, and Shared is what it may see of the user's.
	Read, Shared []string
	// Notices are for the user to hear before it starts.
	Notices []string
	// HooksOff names what keeps it from calling its hooks, if anything does.
	HooksOff string

	state *state // nil for a program that has no folders
}

// sessionVariables lead a hook or an MCP server to its session.
var sessionVariables = []string{"PARALLAX_SESSION", "PARALLAX_SOCKET", "PARALLAX_TOKEN", "PARALLAX_OTR"}

// HomeSuffix sets the home of the agent that a command starts apart from the project's others,
// since it holds a login. So does a variable that moves its folder, which picks another account.
func HomeSuffix(command []string) string {
	m, _ := recognise(command) // Prepare reports it
	if m.Agent == nil || len(m.Folders) == 0 {
		return ""
	}
	suffix := "." + m.Name
	for _, f := range m.Folders {
		if f.Dir() != catalog.Expand(f.Path) {
			suffix += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(f.Dir())))
		}
	}
	return suffix
}

// StateIn returns the folders that hold the state of the agent that a command starts, in and beside a private home.
func StateIn(home string, command []string) (paths []string) {
	m, _ := recognise(command) // Prepare reports it
	if m.Agent == nil || len(m.Folders) == 0 {
		return nil
	}
	for _, f := range m.Folders {
		paths = append(paths, filepath.Join(home, catalog.InHome(f.Path)))
	}
	return append(paths, home+basesSuffix)
}

// Folders returns where the user has the state of all agents.
func Folders() (paths []string) {
	all, _ := catalog.Load() // Prepare reports it
	for _, a := range all {
		for _, f := range a.Folders {
			paths = append(paths, f.Dir(), catalog.Expand(f.Path))
		}
	}
	return slices.Compact(paths)
}

// Prepare sets up the agent that command starts. Any other program's command is returned as it is.
// Unless it fails, Finish must follow.
func Prepare(command []string, place Place) (*Setup, error) {
	m, err := recognise(command)
	s := &Setup{Provider: m.provider(), Command: slices.Clone(command)}
	if m.Agent == nil || err != nil {
		return s, err
	} else if err := refuse(m.Agent, command[m.at+1:]); err != nil {
		return nil, err
	}
	s.HooksOff = hooksOff(m.Agent, command[m.at+1:], place.Project)
	s.Read = installation(command[0])
	for _, name := range slices.Sorted(maps.Keys(m.Environment)) {
		s.Env = append(s.Env, name+"="+m.Environment[name])
	}
	if s.state, err = openState(m, place); err == nil {
		s.state.binary = s.state.opencodeBinary(command[0])
		err = s.state.furnish(s)
	}
	if err != nil {
		s.state.close()
		return nil, &ipc.Error{
			Code: codes.FailedPrecondition, Message: fmt.Sprintf("cannot give %s its own copy of its settings: %v", m.Name, err),
			Hint: "fix that file, or move it away",
		}
	}
	s.state.watch()
	return s, nil
}

// Finish carries back logins and, unless the session was off the record, transcripts. Call it
// once the session's processes have ended. A second call does nothing.
func (s *Setup) Finish() error {
	st := s.state
	if st == nil {
		return nil
	}
	s.state = nil
	defer st.close()
	st.unwatch()
	err := st.locked(func() error { return errors.Join(st.exchangeLogins(), st.carryTranscriptsOut()) })
	if st.binary != "" {
		err = errors.Join(err, st.Home.IfAlone(func() error { return st.carryConversations(false) }))
	}
	if err != nil {
		return fmt.Errorf("not all of the login and the transcripts of %s could be copied out of %s: %w", st.Name, st.Home.Path(), err)
	}
	return nil
}

// installation returns what a program needs to start: itself, its npm packages and node, or its Python environment.
func installation(program string) []string {
	path := locate(program)
	if path == "" {
		return nil // whoever starts it says so
	}
	if prefix, _, packaged := strings.Cut(path, "/node_modules/"); packaged && program != "node" {
		return append(installation("node"), prefix+"/node_modules")
	}
	if prefix := path[:max(strings.LastIndex(path, "/bin/"), 0)]; fspath.Exists(prefix + "/pyvenv.cfg") {
		return []string{prefix + "/bin", prefix + "/lib", prefix + "/pyvenv.cfg"}
	}
	return []string{path}
}

func glob(dir fs.FS, pattern string) []string {
	names, _ := fs.Glob(dir, pattern) // the catalog has checked the pattern
	return names
}
