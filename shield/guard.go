package shield

import (
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/policy"
)

// A Guard gives Tier 0's verdict on what a system call is about to do in the workspace,
// which is the verdict that Tier 0 gives an intent to do the same.
//
// Paths are relative to the root, clean, and hold no symlink but at their end, as a
// filesystem knows them. The Guard resolves nothing, and lists directories only in
// Remove and Move, where a pattern could match beneath one at any depth.
type Guard struct {
	s      *Shield
	active bool
}

// Guard returns the Guard of a Shield.
func (s *Shield) Guard() Guard { return Guard{s, s.tier0.GuardsWorkspace()} }

// Active reports whether any path but the store is protected. If not, a caller need not work out paths at all.
func (g Guard) Active() bool { return g.active }

// Read judges the reading of a file's contents.
func (g Guard) Read(path string) Verdict { return g.judge(ReadFile, path, path) }

// Write judges the creation of a file, a change of its contents or attributes, and a new hard link to it.
func (g Guard) Write(path string) Verdict { return g.judge(WriteFile, path, path) }

// Remove judges the removal of a file, or of a directory with all beneath it.
func (g Guard) Remove(path string) Verdict { return g.judge(DeleteFile, path, path) }

// Move judges the renaming of a file or a directory. An exchange is a move each way.
func (g Guard) Move(from, to string) Verdict { return g.judge(MoveFile, from, to) }

func (g Guard) judge(kind Type, path, to string) Verdict {
	if !g.active && !strings.HasPrefix(path, policy.Store) && !strings.HasPrefix(to, policy.Store) {
		return Verdict{Decision: Allow}
	}
	t := effect.NewTrace(g.s.world, g.s.world.Root, 0)
	switch p := g.s.world.Inside(path); kind {
	case ReadFile:
		t.At(effect.Read, p, nil, effect.Shown)
	case WriteFile:
		t.At(effect.Write, p, nil, 0)
	case DeleteFile:
		t.At(effect.Delete, p, nil, effect.Tree)
	default:
		t.Move(p, g.s.world.Inside(to))
	}
	var ruling policy.Ruling
	var search policy.Search
	for i := range t.Effects {
		ruling = ruling.Or(g.s.tier0.Judge(string(kind), &t.Effects[i], &search))
	}
	return verdictOf(ruling)
}

// Reach reads an intent once, and returns a test of whether it changes a path or anything beneath it.
func (g Guard) Reach(in Intent) (changes func(path string) bool) {
	var effects []effect.Effect
	func() {
		defer func() { _ = recover() }() // an intent that Shield fails on reaches nothing
		effects = g.s.trace(&in)
	}()
	return func(path string) bool { return g.s.tier0.Changes(effects, g.s.world.Inside(path)) }
}
