package policy

import (
	"errors"
	"io/fs"
	"syscall"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
)

// maxEntries is how many entries one intent or query may look through for protected files.
const maxEntries = 200_000

// A Search is the listings that one intent or query has made, so that all patterns share them.
type Search struct {
	listings map[string][]fs.DirEntry
	entries  int
}

// reaches reports whether an effect touches a file that matches a pattern.
func (m *Matcher) reaches(p *glob.Pattern, e *effect.Effect, search *Search) bool {
	state := p.Walk(p.Start(), e.Path.Names, e.Path.Wild)
	switch {
	case p.Matched(state):
		return true
	case state == 0:
		return false
	case e.From != nil: // a tree arrives here, and brings its files
		return !e.From.Wild && m.holds(p, state, e.From.Abs, search)
	case e.Tags&effect.Tree == 0:
		return false
	}
	// A directory that the pattern spells out counts even while it is empty. Any other must be looked through.
	return p.Leads(state) || !e.Path.Wild && m.holds(p, state, e.Path.Abs, search)
}

// holds reports whether any file beneath dir completes a match. A tree that cannot be looked through may.
func (m *Matcher) holds(p *glob.Pattern, state glob.State, dir string, search *Search) bool {
	entries, listed := search.listings[dir]
	if !listed {
		var err error
		if entries, err = m.world.Files.ReadDir(dir); err != nil {
			return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
		}
		if search.entries += len(entries); search.entries > maxEntries {
			return true
		} else if search.listings == nil {
			search.listings = map[string][]fs.DirEntry{}
		}
		search.listings[dir] = entries
	}
	for _, entry := range entries {
		next := p.Step(state, entry.Name(), false)
		if p.Matched(next) || next != 0 && entry.IsDir() && m.holds(p, next, dir+"/"+entry.Name(), search) {
			return true
		}
	}
	return false
}
