package home

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A mirror is one pass that adds to a cache of the home what the user's has gained, and takes
// away the links to what that has lost. It makes no hard link, through which a write would reach
// the user's file. Since earlier versions let sessions write the user's caches, it follows no
// symlink there either.
type mirror struct {
	*cache
	source string
	since  time.Time // of the last pass
	alone  bool
	all    bool // of the trees

	watched   []string
	found     []tree // that the home lacks
	entries   int
	partial   bool // there was no room for some trees
	postponed bool // something has to wait for a start with no other session
}

// A pair is one folder in both caches.
type pair struct {
	users, own *os.Root
	name       string // from the top of the cache, with a slash before it
	copied     bool
}

func matchesAny(patterns, name string) bool {
	base := path.Base(name)
	for pattern := range strings.FieldsSeq(patterns) {
		subject := base
		if pattern[0] == '/' {
			subject = name
		}
		if matches, _ := path.Match(pattern, subject); matches {
			return true
		}
	}
	return false
}

func (m *mirror) run(home *os.Root) error {
	users, err := os.OpenRoot(m.source)
	if err != nil {
		return err
	}
	defer users.Close()
	own, err := subRoot(home, m.name)
	if err != nil {
		return err
	}
	defer own.Close()
	top := pair{users: users, own: own, name: "/"}
	if err := m.folder(top, false); err != nil {
		return err
	}
	return m.plantTrees(top)
}

// folder looks at the home's side only if the user's has changed, or the home's is new.
func (m *mirror) folder(p pair, isNew bool) error {
	entries, changed := m.list(p)
	m.entries += len(entries)
	if changed && !isNew {
		prune(p.own, filepath.Join(m.source, p.name), entries)
	}
	if _, marked := entries[m.builtHere]; marked {
		p.copied = true
	}
	_, isRepository := entries["HEAD"]
	for base, kind := range entries {
		name := path.Join(p.name, base)
		copied := p.copied || matchesAny(m.copied, name)
		var err error
		switch {
		case matchesAny(m.skipped, name), p.copied && isRepository && matchesAny(fetchRecords, name):
		case kind.IsRegular() && base == m.database:
			err = m.copyDatabase(p, base)
		case kind.IsRegular() && copied:
			err = m.copy(p, base)
		case kind.IsDir() && matchesAny(m.trees, name):
			m.noteTree(p, base)
		case kind.IsDir() && !matchesAny(m.whole, name):
			if !isNew && m.isSettled(p, base, copied) {
				m.watch(name)
				continue
			}
			err = m.descend(p, base, copied)
		case changed || isNew:
			err = m.link(p, base, kind)
		}
		// The user's tools and other sessions go on working meanwhile.
		if err := ignore(err, fs.ErrNotExist, fs.ErrExist); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) watch(name string) {
	if name == "/" || m.witnesses == "" || matchesAny(m.witnesses, name) {
		m.watched = append(m.watched, "."+strings.TrimSuffix(name, "/"))
	}
}

// isSettled reports a folder that holds no others, and nothing new. Most are such, and need not be entered in the home.
func (m *mirror) isSettled(p pair, base string, copied bool) bool {
	const withoutFolders = 2 // btrfs does not count them, and says 1
	info, err := p.users.Lstat(base)
	if err != nil || m.isRecent(info) || info.Sys().(*syscall.Stat_t).Nlink != withoutFolders {
		return false
	} else if !copied {
		return true
	}
	dir, err := openDir(p.users, base)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		var st unix.Stat_t
		return unix.Fstatat(int(dir.Fd()), name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || !time.Unix(st.Ctim.Unix()).Before(m.since)
	})
}

func (m *mirror) list(p pair) (entries map[string]fs.FileMode, changed bool) {
	m.watch(p.name)
	dir, err := openDir(p.users, ".")
	if err != nil {
		return nil, false
	}
	defer dir.Close()
	info, err := dir.Stat()
	return kindsIn(dir), err != nil || m.isRecent(info)
}

func (m *mirror) isRecent(info fs.FileInfo) bool { return !changeTime(info).Before(m.since) }

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// kindsIn lists a folder. ReadDir would stat each entry of one that was opened in a Root.
func kindsIn(dir *os.File) map[string]fs.FileMode {
	fd, err := unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	plain := os.NewFile(uintptr(fd), dir.Name())
	defer plain.Close()
	entries, _ := plain.ReadDir(-1) // what cannot be listed is not seeded
	kinds := make(map[string]fs.FileMode, len(entries))
	for _, entry := range entries {
		kinds[entry.Name()] = entry.Type()
	}
	return kinds
}

func (m *mirror) descend(p pair, base string, copied bool) error {
	users, err := subRoot(p.users, base)
	if err != nil {
		return ignore(err, fs.ErrPermission) // sudo leaves such folders
	}
	defer users.Close()
	made := p.own.Mkdir(base, 0o755)
	own, err := subRoot(p.own, base)
	if err != nil {
		return ignore(made, fs.ErrExist) // a session has put something else there
	}
	defer own.Close()
	return m.folder(pair{users, own, path.Join(p.name, base), copied}, made == nil)
}

// link leaves what a session has put in its place. A symlink is made again, so that a relative one stays in the home.
func (m *mirror) link(p pair, base string, kind fs.FileMode) (err error) {
	target := filepath.Join(m.source, p.name, base)
	if kind == fs.ModeSymlink {
		if to, _ := p.users.Readlink(base); !filepath.IsAbs(to) && filepath.IsLocal(path.Join("."+p.name, to)) {
			target = to
		}
	} else if !kind.IsDir() && !kind.IsRegular() {
		return nil
	}
	return ignore(p.own.Symlink(target, base), fs.ErrPermission)
}

// copy takes the newer of the two files. A link to the user's gives way.
func (m *mirror) copy(p pair, base string) error {
	file, info, err := openRegular(p.users, base)
	if err != nil {
		return ignore(err, fs.ErrPermission)
	}
	defer file.Close()
	if own, err := p.own.Lstat(base); err == nil && !isLink(own) && (own.IsDir() || !info.ModTime().After(own.ModTime())) {
		return nil
	} else if err := replaceWithFile(p.own, base, file, info.Mode().Perm()|0o600); err != nil {
		return ignore(err, fs.ErrPermission)
	}
	return p.own.Chtimes(base, time.Time{}, info.ModTime()) // tools tell by it how fresh an index is
}

// copyDatabase replaces an SQLite database and its log, if the user's has changed and no session has it open.
func (m *mirror) copyDatabase(p pair, base string) error {
	log := base + "-wal"
	changedSince := func(since time.Time) bool {
		return slices.ContainsFunc([]string{base, log}, func(name string) bool {
			info, err := p.users.Lstat(name)
			return err == nil && !changeTime(info).Before(since)
		})
	}
	if _, err := p.own.Lstat(base); err == nil && !changedSince(m.since) {
		return nil
	} else if err == nil && !m.alone {
		m.postponed = true
		return nil
	}
	remove := func() {
		for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
			_ = p.own.Remove(base + suffix) // most are missing
		}
	}
	remove()
	began := time.Now()
	err := cmp.Or(m.copy(p, base), ignore(m.copy(p, log), fs.ErrNotExist))
	if err != nil || changedSince(began) { // the copy may be torn
		remove()
	}
	return err
}

// prune removes the links to entries of a folder of the user's that are no longer present, and
// the folders that this empties. What stays by a failure is a dangling link, which the tool reports.
func prune(own *os.Root, source string, present map[string]fs.FileMode) (pruned bool) {
	dir, err := openDir(own, ".")
	if err != nil {
		return false
	}
	defer dir.Close()
	for base, kind := range kindsIn(dir) {
		if _, stays := present[base]; !stays && isObsolete(own, base, kind, filepath.Join(source, base)) {
			pruned = own.Remove(base) == nil || pruned
		}
	}
	return pruned
}

func isObsolete(own *os.Root, base string, kind fs.FileMode, source string) bool {
	if !kind.IsDir() {
		target, _ := own.Readlink(base) // a file has none
		return target == source
	}
	below, err := subRoot(own, base)
	if err != nil {
		return false
	}
	defer below.Close()
	return prune(below, source, nil)
}
