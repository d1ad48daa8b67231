package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A cache is seeded whatever the project if it weighs no more than the first, and for a session
	// that could download instead if no more than the second. A file weighs 1.
	smallCache, largeCache = 2000, 50_000
	folderWeight           = 5
	// The times of files come from a coarse clock.
	clockSlack = 50 * time.Millisecond
)

// A seeding is what is known of one cache from earlier starts.
type seeding struct {
	Source string
	// Passed says that it was not seeded: it is TooLarge, or else the project showed no need of it.
	Passed, TooLarge bool
	// Locked is the state of the lockfile and the cache for which the locked packages were seeded instead.
	Locked string
	// Partial says that some trees were left out.
	Partial bool
	// The home has what the source had at this time. That holds until a watched folder changes.
	Since   time.Time
	Watched string // with a NUL between them
}

// seedAll brings the home's caches up to date with the user's.
func (h *Home) seedAll(s *Session) (err error) {
	signs := sync.OnceValue(func() []string { return append(namesIn(s.Project), filepath.Base(s.Command)) })
	for i := range caches {
		c := &caches[i]
		source := s.User.Path(c.name)
		if s.writes(source) || s.ReadOnly && !c.builds || c.ifMoved && !s.User.hasMoved(c.name) {
			continue
		} else if failure := h.update(s, c, source, signs); failure != nil {
			err = errors.Join(err, fmt.Errorf("seed ~/%s: %w", c.name, failure))
		}
	}
	return err
}

func (h *Home) update(s *Session, c *cache, source string, signs func() []string) error {
	var last seeding
	known := h.recall(c.name, &last)
	if !s.borrows(source) {
		if known && !isDir(last.Source) {
			return h.unseed(c, last.Source)
		}
		return nil
	}
	if !known || last.Passed && (s.Offline || !last.TooLarge && c.isSign(filepath.Base(s.Command))) {
		needed, limit := c.signs == "" || slices.ContainsFunc(signs(), c.isSign), smallCache
		if needed {
			limit = largeCache
		}
		if needed && (s.Offline || c.signs == "" || c.trees != "") || weighsAtMost(source, limit) {
			return h.seed(c, source, seeding{}, s.Offline)
		}
		last = seeding{Source: source, Passed: true, TooLarge: needed}
	}
	if !last.Passed {
		return h.seed(c, source, last, s.Offline)
	}
	var err error
	if c.name == npmCache {
		last.Locked, err = h.seedLocked(s.Project, source, last.Locked)
	}
	return errors.Join(err, h.remember(c.name, last))
}

func (c *cache) isSign(name string) bool { return matchesAny(c.signs, name) }

// namesIn lists a project and the folders at its top, within bounds.
func namesIn(project string) (names []string) {
	const maxFolders, maxNames = 64, 512
	list := func(path string) []fs.DirEntry {
		dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
		if err != nil {
			return nil
		}
		defer dir.Close()
		entries, _ := dir.ReadDir(maxNames) // some are enough
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return entries
	}
	folders := slices.DeleteFunc(list(project), func(e fs.DirEntry) bool { return !e.IsDir() || strings.HasPrefix(e.Name(), ".") })
	for _, folder := range folders[:min(len(folders), maxFolders)] {
		list(filepath.Join(project, folder.Name()))
	}
	return names
}

func weighsAtMost(dir string, limit int) bool {
	_ = filepath.WalkDir(dir+"/", func(_ string, entry fs.DirEntry, _ error) error { // what cannot be listed does not count
		if limit--; entry != nil && entry.IsDir() {
			limit -= folderWeight - 1
		}
		if limit < 0 {
			return fs.SkipAll
		}
		return nil
	})
	return limit >= 0
}

func (h *Home) seed(c *cache, source string, last seeding, offline bool) error {
	if info, err := h.root.Lstat(c.name); err != nil || !info.IsDir() || last.Source != source {
		last = seeding{} // a session has cleaned it, or it is new
	}
	if err := h.Mkdir(c.name); err != nil || last.holds() && (!offline || !last.Partial) {
		return err
	}
	began := time.Now().Add(-clockSlack)
	m := &mirror{cache: c, source: source, since: last.Since, alone: h.alone, all: offline}
	if err := m.run(h.root); err != nil || m.postponed {
		return err
	}
	return h.remember(c.name, seeding{Source: source, Partial: m.partial || last.Partial && !offline, Since: began, Watched: strings.Join(m.watched, "\x00")})
}

// unseed takes away the links to a cache that the user has deleted.
func (h *Home) unseed(c *cache, source string) error {
	if own, err := subRoot(h.root, c.name); err == nil {
		defer own.Close()
		prune(own, source, nil)
	}
	return ignore(h.root.Remove(note(c.name)), fs.ErrNotExist)
}

// holds reports whether no watched folder has changed.
func (s seeding) holds() bool {
	top, err := unix.Open(s.Source, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(top)
	for name := range strings.SplitSeq(s.Watched, "\x00") {
		var st unix.Stat_t
		if !filepath.IsLocal(name) || unix.Fstatat(top, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || !time.Unix(st.Ctim.Unix()).Before(s.Since) {
			return false
		}
	}
	return true
}
