package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// An attempt is a call on a file that the kernel was left to decide, or that a program has complained of.
type attempt struct {
	path   string // absolute, as it was spelled
	op     operation
	writes bool
}

// refusals works out which attempts the sandbox has refused, since Landlock tells only root.
// That happens after the call has gone ahead, and decides nothing.
type refusals struct {
	plan     *plan
	view     *view  // nil without namespaces
	home     string // the private one
	tell     func(kind, path, grant string)
	working  sync.Mutex        // over the maps below
	resolved map[string]string // directories
	told     map[string]bool   // paths, and the grants for each kind

	mu      sync.Mutex
	waiting [][]attempt
}

// Programs try these in passing, and do without.
var (
	readInPassing  = strings.Fields("/run /var/run /var/lib /var/log /var/db /etc")
	triedInPassing = strings.Fields("/proc /sys /dev /var/cache") // also for writing
)

func newRefusals(p *plan, v *view, home string, tell func(kind, path, grant string)) *refusals {
	return &refusals{plan: p, view: v, home: home, tell: tell, resolved: map[string]string{}, told: map[string]bool{}}
}

// note gathers attempts for a moment, as waking another thread for each would cost more than the call.
func (r *refusals) note(guesses []attempt) {
	const moment, most = 3 * time.Millisecond, 1 << 16
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		time.AfterFunc(moment, r.flush)
	}
	if len(r.waiting) < most {
		r.waiting = append(r.waiting, guesses)
	}
}

// flush returns once all that was noted has been told.
func (r *refusals) flush() {
	const mostResolved = 1 << 14
	r.working.Lock()
	defer r.working.Unlock()
	r.mu.Lock()
	waiting := r.waiting
	r.waiting = nil
	r.mu.Unlock()
	if len(r.resolved) > mostResolved {
		clear(r.resolved)
	}
	for _, guesses := range waiting {
		for _, a := range guesses {
			if path := r.refused(a); path != "" {
				r.tellOnce(path, a)
				break
			}
		}
	}
}

func (r *refusals) tellOnce(path string, a attempt) {
	const mostTold = 256
	kind := "read"
	if a.writes {
		kind = "write"
	}
	if r.told[path] && !a.writes || len(r.told) >= 2*mostTold { // a complaint may follow the call that it is about
		return
	}
	if grant := r.grantFor(path, a); !r.told[kind+grant] {
		r.told[path], r.told[kind+grant] = true, true
		r.tell(kind, path, grant)
	}
}

// refused returns the real path of an attempt that would have succeeded outside the sandbox, or else "".
func (r *refusals) refused(a attempt) string {
	if !filepath.IsAbs(a.path) || withinAny(a.path, triedInPassing) {
		return ""
	}
	path := r.follow(a)
	if name, inHome := strings.CutPrefix(path, r.home+"/"); inHome && !a.writes && name[0] != '.' && !fspath.Exists(path) {
		path = fspath.Resolve(filepath.Join(homeDir(), name)) // the hidden ones are settings that a tool has looked for
	}
	for a.writes && !fspath.Exists(filepath.Dir(path)) && len(path) > 1 { // as when git makes the folders above a file
		path = filepath.Dir(path)
	}
	switch {
	case r.plan.allows(path, a.writes), !a.writes && withinAny(path, readInPassing), withinAny(path, triedInPassing):
	case strings.Contains(path, "/__pycache__"), !wouldSucceed(path, a), path == "/":
	case strings.HasPrefix(filepath.Base(a.path), "_tmp_"): // pnpm tries each folder above the project for its store
	case a.op == opOpen && a.writes && fspath.Within(path, fspath.Resolve(r.plan.user.TriedForWriting())):
	case r.isOwn(path, a):
	default:
		return path
	}
	return ""
}

// isOwn reports a path at which the session has, or may make, a file of its own.
func (r *refusals) isOwn(path string, a attempt) bool {
	if !r.view.isPrivate(path) {
		return r.plan.mayWrite(path) // it may have moved
	}
	c, _ := coverOf(path, r.view.Covers)
	return c.Source == "" || a.writes && c.top(path) == path || fspath.Exists(filepath.Join(c.Source, filepath.Base(c.top(path))))
}

// follow resolves the symlinks that the call would.
func (r *refusals) follow(a attempt) string {
	spelled, name := filepath.Split(strings.TrimRight(a.path, "/"))
	dir, known := r.resolved[spelled]
	if !known {
		dir = fspath.Resolve("/" + spelled) // which is empty for the root
		r.resolved[spelled] = dir
	}
	path := filepath.Join(dir, name)
	if a.op == opOpen || a.op == opExec || a.op == opAttributes {
		var target [1]byte
		if _, err := unix.Readlink(path, target[:]); err == nil {
			return fspath.Resolve(path)
		}
	}
	return path
}

func wouldSucceed(path string, a attempt) bool {
	present := fspath.Exists(path)
	switch {
	case !a.writes:
		return unix.Access(path, unix.R_OK) == nil
	case present && (a.op == opMkdir || a.op == opMake), !present && (a.op == opUnlink || a.op == opRmdir || a.op == opAttributes):
		return false
	case present && a.op == opOpen:
		return unix.Access(path, unix.W_OK) == nil
	}
	return a.op == opAttributes || unix.Access(filepath.Dir(path), unix.W_OK) == nil
}

// grantFor returns what to open for a path: its repository or else its folder, since work seldom stops at one
// file, but never the home or a credential's surroundings. It returns "" for what cannot be opened.
func (r *refusals) grantFor(path string, a attempt) string {
	if withinAny(path, r.plan.sealed) || withinAny(path, r.plan.apart) && !fspath.Within(path, r.plan.workspace) {
		return ""
	}
	wide := func(dir string) bool {
		return fspath.Within(fspath.Resolve(homeDir()), dir) || filepath.Dir(dir) == "/" || holdsAny(dir, r.plan.secrets) || withinAny(dir, r.plan.secrets)
	}
	for dir := filepath.Dir(path); !wide(dir); dir = filepath.Dir(dir) {
		if fspath.Exists(dir+"/.git") || fspath.Exists(dir+"/HEAD") && fspath.Exists(dir+"/objects") && filepath.Base(dir) != ".git" {
			return dir
		}
	}
	info, err := os.Stat(path)
	if changesFolder := a.writes && a.op != opOpen && a.op != opAttributes; err != nil || changesFolder {
		return filepath.Dir(path)
	} else if info.IsDir() || wide(filepath.Dir(path)) {
		return path
	}
	return filepath.Dir(path)
}
