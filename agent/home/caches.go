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
	// A cache of up to this many entries is seeded whatever the project.
	smallCache = 2000
	// The times of files come from a coarse clock.
	clockSlack = 50 * time.Millisecond
)

// A seeding is what is known of one cache from earlier starts.
type seeding struct {
	Source string
	// Passed says that it is large, and that the project showed no need of it.
	Passed bool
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
		if s.writes(source) || s.ReadOnly && !c.builds {
			continue
		}
		var last seeding
		known := h.recall(c.name, &last)
		var failure error
		switch {
		case !s.borrows(source):
			if known && !isDir(last.Source) {
				failure = h.unseed(c, last.Source)
			}
		case known && last.Passed && !s.Offline && !matchesAny(c.signs, filepath.Base(s.Command)):
		case known && !last.Passed || c.signs == "" || slices.ContainsFunc(signs(), c.isSign) || isSmall(source):
			failure = h.seed(c, source, last, s.Offline)
		default:
			failure = h.remember(c.name, seeding{Source: source, Passed: true})
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("seed ~/%s: %w", c.name, failure))
		}
	}
	return err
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

func isSmall(dir string) bool {
	entries := 0
	_ = filepath.WalkDir(dir+"/", func(string, fs.DirEntry, error) error { // what cannot be listed does not count
		if entries++; entries > smallCache {
			return fs.SkipAll
		}
		return nil
	})
	return entries <= smallCache
}

func (h *Home) seed(c *cache, source string, last seeding, offline bool) error {
	if info, err := h.root.Lstat(c.name); err != nil || !info.IsDir() || last.Source != source || last.Passed {
		last = seeding{} // a session has cleaned it, or it is new
	}
	if err := h.Mkdir(c.name); err != nil || last.holds() && !(offline && last.Partial) {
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
