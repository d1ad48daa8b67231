package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/agent/agents"
	"parallax/agent/home"
	"parallax/internal/fspath"
)

// An access is what a session may do at and below a path.
type access int

const (
	list   access = iota // see the names in directories
	read                 // and read and run files
	write                // and change anything
	device               // read, write and control what is there, but make and remove nothing
	own                  // write, and connect to sockets
)

type grant struct {
	path   string // free of symlinks
	dir    bool
	access access
}

// A plan is all that a session may reach in the filesystem.
type plan struct {
	grants    []grant
	owned     []pin    // the directories in which sockets are open
	sealed    []string // parallax's own, which nothing opens
	secrets   []string // credentials, which only a grant that names them opens
	apart     []string // other copies of projects, of which nothing opens more than the workspace
	workspace string
	otr       bool // what is named for writing can only be read, unless it is a socket

	standIns     standIns
	agentFolders []string // the secrets of which an agent may read parts

	user  *home.User
	asked map[string]string // where the paths that were asked for lead
	named []string          // those of them that the user gave
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Within(path, dir) })
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return fspath.Within(path, dir) })
}

// add grants a path if it exists, less the excepted ones. Landlock cannot deny part of a
// tree that it allows, so a directory that holds one is granted entry by entry.
func (p *plan) add(path string, a access, except []string) {
	info, err := os.Lstat(path)
	if !fspath.Within(path, p.workspace) {
		except = slices.Concat(except, p.apart)
	}
	if err != nil || info.Mode()&os.ModeSymlink != 0 || withinAny(path, except) {
		return
	}
	if !info.IsDir() || !holdsAny(path, except) {
		p.grants = append(p.grants, grant{path, info.IsDir(), a})
		return
	}
	if !holdsAny(path, p.sealed) {
		p.grants = append(p.grants, grant{path, true, list})
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		p.add(filepath.Join(path, entry.Name()), a, except)
	}
}

// addDefaults grants what nobody asked for by name, so never the home as a whole.
func (p *plan) addDefaults(a access, paths ...string) { p.addDefaultsExcept(a, paths, nil) }

func (p *plan) addDefaultsExcept(a access, paths, except []string) {
	whole, except := fspath.Resolve(homeDir()), slices.Concat(p.sealed, p.secrets, except)
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			continue
		}
		switch resolved := p.ask(path); {
		case resolved != path && p.redirectable(filepath.Clean(path), maxLinks):
		case fspath.Within(whole, resolved):
			p.add(resolved, a, append(slices.Clip(except), whole))
		default:
			p.add(resolved, a, except)
		}
	}
}

const maxLinks = 40

// redirectable reports whether a path leads through a symlink that an earlier session could have made.
func (p *plan) redirectable(path string, links int) bool {
	for ; path != "/" && links > 0; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir := fspath.Resolve(filepath.Dir(path))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		writable := func(g grant) bool { return g.access.writes() && fspath.Within(dir, g.path) }
		if slices.ContainsFunc(p.grants, writable) || p.redirectable(filepath.Clean(target), links-1) {
			return true
		}
	}
	return links == 0
}

// addNamed grants what the user asked for. Naming a socket for writing opens it.
func (p *plan) addNamed(a access, paths ...string) error {
	for _, path := range paths {
		path = p.ask(fromHome(path))
		p.named = append(p.named, path)
		if withinAny(path, p.sealed) {
			return failure("leave it out: with it, the command could lift its own limits", "%s holds parallax's keys or settings", path)
		}
		if withinAny(path, p.apart) && !fspath.Within(path, p.workspace) {
			return failure("leave it out, or merge that branch first", "%s lies in a branch, which only its own sessions can use", path)
		}
		unnamed := slices.DeleteFunc(slices.Clone(p.secrets), func(secret string) bool { return fspath.Within(path, secret) })
		if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeSocket != 0 && a == write {
			p.add(path, own, p.sealed)
		} else if p.otr {
			p.add(path, read, append(unnamed, p.sealed...))
		} else {
			p.add(path, a, append(unnamed, p.sealed...))
		}
	}
	return nil
}

// pinOwned comes before mayConnect, and returns the way to let go.
func (p *plan) pinOwned() (release func()) {
	for _, g := range p.grants {
		if g.access == own && g.dir {
			p.owned = append(p.owned, pinDir(g.path))
		}
	}
	return func() {
		for _, dir := range p.owned {
			dir.close()
		}
	}
}

// clone is for adding grants that depend on the means.
func (p *plan) clone() *plan {
	other := *p
	other.grants = slices.Clip(p.grants)
	return &other
}

// opens reports whether one grant covers all of a directory.
func (p *plan) opens(dir string) bool { return p.allows(dir, false) }

// allows reports whether a grant lets the session open a path, which is free of symlinks.
func (p *plan) allows(path string, writes bool) bool {
	return slices.ContainsFunc(p.grants, func(g grant) bool {
		return (g.access > read || g.access == read && !writes) && fspath.Within(path, g.path)
	})
}

// mayWrite takes a path that is free of symlinks.
func (p *plan) mayWrite(path string) bool {
	named := func(g grant) bool {
		return g.access.writes() && (g.access != own || p.owned == nil) && fspath.Within(path, g.path)
	}
	return slices.ContainsFunc(p.grants, named) || p.owns(path)
}

func (p *plan) owns(path string) bool {
	return slices.ContainsFunc(p.owned, func(dir pin) bool { return fspath.Within(path, dir.path()) })
}

// mayConnect takes the path of a socket, free of symlinks.
func (p *plan) mayConnect(socket string) bool {
	return slices.Contains(p.grants, grant{socket, false, own}) || p.owns(socket)
}

func (r *run) plan(git *gitDir, setup *agents.Setup) (*plan, error) {
	p := &plan{secrets: credentials(), apart: r.apart(), workspace: r.Workspace, otr: r.OTR, user: r.user()}
	for _, path := range r.session.Sealed {
		p.sealed = append(p.sealed, fspath.Resolve(string(path)))
	}
	for _, secret := range p.secrets {
		if _, err := os.Lstat(secret); err == nil && fspath.Within(secret, r.folder()) {
			return nil, failure("run it in the folder of a project", "the workspace %s contains %s, which a session must not read", r.folder(), secret)
		}
	}
	p.secrets = append(p.secrets, Homes()) // those of other projects
	p.secrets = append(p.secrets, r.signingSecrets()...)
	p.closeAgentFolders()
	p.secrets = append(p.secrets, r.tools.closed()...)
	// lasting is the access to what outlives the session.
	lasting := func(a access) access {
		if r.OTR {
			return read
		}
		return a
	}
	p.add(r.folder(), lasting(own), nil)
	p.add(r.tmp(), own, nil)
	p.add(r.home.Path(), own, nil)
	p.add(r.socketDir(), list, nil)
	p.add(string(r.session.Socket), own, nil)
	p.grants = append(p.grants, grant{fspath.Resolve(r.self), false, read})
	p.addDefaults(read, slices.Concat(system, toolchains(), onPath(), installation(r.Command[0], r.Workspace))...)
	caches, copied := p.user.Caches()
	p.addDefaultsExcept(read, caches, copied)
	p.add(r.settingsDir(), read, nil)
	p.addDefaults(read, r.tools.Named...)
	p.addDefaults(device, devices...)
	if r.Background == nil {
		p.grants = append(p.grants, streams()...)
	}
	p.addAgent(setup)
	r.grantGit(p, git)
	if r.sshSocket() != "" {
		p.addSSHSettings()
	}
	if err := p.addNamed(read, r.allInBranch(slices.Concat(r.session.Read, r.Read))...); err != nil {
		return nil, err
	}
	if err := r.grantWrites(p); err != nil {
		return nil, err
	}
	p.addStandIns(r.tools.inPlace)
	return p, nil
}

// namedWrites is what the user has opened for writing, in any way.
func (r *run) namedWrites() []string {
	paths := r.allInBranch(slices.Concat(r.Write, r.session.Write))
	if info, err := os.Stat(r.sshSocket()); err == nil && info.Mode()&os.ModeSocket != 0 {
		paths = append(paths, r.sshSocket())
	}
	return paths
}

// addSSHSettings opens what ssh needs beside an agent, and no private key.
func (p *plan) addSSHSettings() {
	dir := filepath.Join(homeDir(), ".ssh")
	entries, _ := os.ReadDir(dir) // ssh does without
	for _, entry := range entries {
		if name := entry.Name(); name == "config" || name == "known_hosts" || strings.HasSuffix(name, ".pub") {
			p.add(p.ask(filepath.Join(dir, name)), read, p.sealed)
		}
	}
}
