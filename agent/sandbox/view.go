package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

const sharedMemory = "/dev/shm"

// A view is the filesystem as a session with a mount namespace sees it. All is read-only but
// what it may write, which protects the modes and times that Landlock does not.
type view struct {
	Dir    string // the current one
	Covers []cover
	Binds  []bind            // each before those below it
	Links  map[string]string // symlinks under a cover, on the way to a bind
}

// A cover puts a directory of the session's own in place of a shared one.
type cover struct {
	Path   string
	Source string // a tmpfs if it is empty
	Closed bool   // it is there to hide sockets, and cannot be written to
}

// A bind mounts a path in its own place, to keep it writable or to bring it through a cover.
type bind struct {
	Path          string
	Dir, Writable bool
	Source        string // of a stand-in
}

func (a access) writes() bool { return a == write || a == own }

// covers leaves a shared directory in place if the user has opened it. Landlock's rule for a cover
// holds for all that is bound below it, so the same goes for one with a workspace that is open only in part.
func (r *run) covers(p *plan, m means) (all []cover, _ error) {
	wanted := []cover{{Path: "/tmp", Source: ownFolders["/tmp"]}, {Path: "/var/tmp", Source: ownFolders["/var/tmp"]}, {Path: sharedMemory}}
	if liesDirectlyIn(r.Workspace, sharedMemory) { // a tmpfs would take the work beside it along
		wanted[2].Source = ownFolders[sharedMemory]
	}
	if !m.Listener && m.ABI < abiSockets {
		wanted = append(wanted, cover{Path: "/run", Closed: true}, cover{Path: "/mnt/wslg", Closed: true})
	}
	for _, c := range wanted {
		c.Path = fspath.Resolve(c.Path)
		if !fspath.Exists(c.Path) || p.opens(c.Path) || isCovered(c.Path, all) || !c.Closed && holdsAny(c.Path, r.partlyOpen(p)) {
			continue
		}
		if c.Source != "" {
			c.Source = r.inScratch(c.Source)
			if err := os.MkdirAll(c.Source, 0o700); err != nil {
				return nil, err
			}
		}
		all = append(all, c)
	}
	return all, nil
}

// partlyOpen lists the workspaces that the session has other rights to than to a folder in them.
func (r *run) partlyOpen(p *plan) (workspaces []string) {
	for _, dir := range []string{r.Workspace, r.GitWorkspace} {
		if dir != "" && (!p.opens(dir) || !r.OTR && !p.mayWrite(dir)) {
			workspaces = append(workspaces, dir)
		}
	}
	return workspaces
}

func coverOf(path string, covers []cover) (cover, bool) {
	i := slices.IndexFunc(covers, func(c cover) bool { return fspath.Within(path, c.Path) })
	if i < 0 {
		return cover{}, false
	}
	return covers[i], true
}

func isCovered(path string, covers []cover) bool {
	_, covered := coverOf(path, covers)
	return covered
}

// top is the entry of the cover under which a path lies.
func (c cover) top(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, c.Path+"/"), "/")
	return filepath.Join(c.Path, name)
}

func newView(p *plan, covers []cover, workspaces ...string) (*view, error) {
	dir, err := os.Getwd()
	v := &view{Dir: dir, Covers: covers, Binds: bindsFor(p.grants, covers, workspaces...), Links: map[string]string{}}
	v.Binds = append(v.Binds, p.standIns.binds()...)
	v.findLinks()
	for name, path := range p.asked {
		if name != path && v.isBound(path) {
			v.keepWay(name, maxLinks)
		}
	}
	return v, err
}

// bindsFor binds a workspace whole, since the kernel drops a mount inside one whenever a rollback
// touches its name. Its daemon guards what the session must not change there.
func bindsFor(grants []grant, covers []cover, workspaces ...string) (binds []bind) {
	var wanted []bind
	for _, g := range grants {
		b := bind{Path: g.path, Dir: g.dir, Writable: g.access.writes()}
		if g.access == list || g.access == device || !b.Writable && !isCovered(g.path, covers) {
			continue
		}
		for _, workspace := range workspaces {
			if workspace != "" && fspath.Within(g.path, workspace) {
				b.Path, b.Dir = workspace, true
			}
		}
		wanted = append(wanted, b)
	}
	slices.SortFunc(wanted, func(a, b bind) int {
		if a.Path == b.Path && a.Writable != b.Writable {
			return map[bool]int{true: -1, false: 1}[a.Writable]
		}
		return cmp.Compare(a.Path, b.Path)
	})
	for _, b := range wanted {
		if !slices.ContainsFunc(binds, func(above bind) bool { return fspath.Within(b.Path, above.Path) && (above.Writable || !b.Writable) }) {
			binds = append(binds, b)
		}
	}
	return binds
}

// isBound reports whether a bind shows the real file at a path.
func (v *view) isBound(path string) bool {
	return slices.ContainsFunc(v.Binds, func(b bind) bool { return fspath.Within(path, b.Path) })
}

func (v *view) leadsToBind(path string) bool {
	return slices.ContainsFunc(v.Binds, func(b bind) bool { return fspath.Within(b.Path, path) })
}

// findLinks looks in the covered directories above the binds, so that the user's other names for those go on working.
func (v *view) findLinks() {
	seen := map[string]bool{}
	for _, b := range v.Binds {
		for dir := filepath.Dir(b.Path); isCovered(dir, v.Covers) && !v.isBound(dir) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			for _, link := range symlinksIn(dir) {
				end, broken := filepath.EvalSymlinks(link)
				if target, err := os.Readlink(link); broken == nil && err == nil && (v.isBound(end) || v.leadsToBind(end)) {
					v.Links[link] = target
				}
			}
		}
	}
}

// keepWay keeps the symlinks that a path leads through, which may lie in folders that hold no bind.
func (v *view) keepWay(path string, links int) {
	for ; path != "/" && links > 0; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir := fspath.Resolve(filepath.Dir(path))
		link := filepath.Join(dir, filepath.Base(path))
		if c, covered := coverOf(link, v.Covers); covered && !v.isBound(link) && v.leadsToBind(c.top(link)) {
			v.Links[link] = target
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		v.keepWay(filepath.Clean(target), links-1)
	}
}

// symlinksIn looks at no more entries than a start can afford.
func symlinksIn(path string) (links []string) {
	const most = 2000
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(most)
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			links = append(links, filepath.Join(path, entry.Name()))
		}
	}
	return links
}

// isPrivate reports whether a path names something that only the session has, or where it may make that.
func (v *view) isPrivate(path string) bool {
	if v == nil {
		return false
	}
	c, covered := coverOf(path, v.Covers)
	return covered && !c.Closed && (path == c.Path || !v.leadsToBind(c.top(path)))
}

// hides reports whether something of the user's lies beneath a cover at a path.
func (v *view) hides(path string) bool {
	return v != nil && isCovered(path, v.Covers) && fspath.Exists(path)
}
