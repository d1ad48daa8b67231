package policy

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
)

// Limits on how far one intent or query looks for protected files.
const (
	maxEntries = 200_000    // that are listed
	maxSteps   = 20_000_000 // entries, times the patterns that are tried on them
)

// A Search is what one intent or query has found out, so that all its effects and patterns share it.
type Search struct {
	listings       map[string][]fs.DirEntry
	entries, steps int
	calls          map[callOfRule]bool
}

// list returns the entries of a directory, and false if there are some that it cannot show.
func (s *Search) list(files place.Files, dir string) ([]fs.DirEntry, bool) {
	entries, listed := s.listings[dir]
	if !listed {
		var err error
		if _, notLink := files.Readlink(dir); notLink != nil { // what a symlink leads to does not go with it
			entries, err = files.ReadDir(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, false
		} else if s.listings == nil {
			s.listings = map[string][]fs.DirEntry{}
		}
		s.listings[dir] = entries
		s.entries += len(entries)
	}
	s.steps += len(entries)
	return entries, s.entries <= maxEntries && s.steps <= maxSteps
}

// A treeSearch looks for a file that matches a pattern. Where it cannot look, there may be one.
type treeSearch struct {
	*Search
	files   place.Files
	pattern *glob.Pattern
	tree    bool // all beneath a path counts too
}

// reaches reports whether an effect touches a file that matches a pattern.
func (m *Matcher) reaches(p *glob.Pattern, e *effect.Effect, search *Search) bool {
	h := treeSearch{search, m.world.Files, p, e.Tags&effect.Tree != 0}
	state := p.Walk(p.Start(), e.Path.Names, e.Path.Wild)
	switch {
	case p.Matched(state):
		return true
	case e.From != nil: // a tree arrives here, and brings its files
		return !e.From.Wild && h.beneath(state, e.From.Abs)
	case h.tree && p.Leads(state): // a directory that the pattern spells out counts even while it is empty
		return true
	case e.Path.Wild:
		return e.Path.Zone == place.Workspace && h.expand(p.Start(), "/", e.Path.Names)
	}
	return h.tree && h.beneath(state, e.Path.Abs)
}

// beneath reports whether any file beneath dir, which led to state, completes a match.
func (h treeSearch) beneath(state glob.State, dir string) bool {
	if state == 0 {
		return false
	}
	entries, complete := h.list(h.files, dir)
	return !complete || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		next := h.pattern.Step(state, entry.Name(), false)
		return h.pattern.Matched(next) || entry.IsDir() && h.beneath(next, path.Join(dir, entry.Name()))
	})
}

// expand follows the wildcards in names to the files that they stand for.
func (h treeSearch) expand(state glob.State, dir string, names []string) bool {
	switch {
	case state == 0:
		return false
	case len(names) == 0:
		return h.pattern.Matched(state) || h.tree && h.beneath(state, dir)
	case !glob.IsWild(names[0]):
		return h.expand(h.pattern.Step(state, names[0], false), path.Join(dir, names[0]), names[1:])
	}
	entries, complete := h.list(h.files, dir)
	return !complete || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		next, file := h.pattern.Step(state, entry.Name(), false), path.Join(dir, entry.Name())
		if names[0] != glob.AnyDepth || len(names) == 1 {
			return glob.Names(names[0], entry.Name()) && h.expand(next, file, names[1:])
		}
		return glob.Names(names[1], entry.Name()) && h.expand(next, file, names[2:]) || entry.IsDir() && h.expand(next, file, names)
	})
}

// Changes reports whether forbidding changes to a resolved path, and to all beneath it, would stop any of the effects.
func (m *Matcher) Changes(effects []effect.Effect, target *place.Path) bool {
	pattern, err := glob.New(append(escaped(target.Names), glob.AnyDepth))
	if err != nil {
		return false
	}
	r := &rule{Rule: Rule{Action: Deny, Types: []string{WriteFile, DeleteFile, MoveFile}}, paths: []glob.Pattern{pattern}}
	var search Search
	return slices.ContainsFunc(effects, func(e effect.Effect) bool { return e.Tags&effect.Planted == 0 && m.matches(r, "", &e, &search) })
}
