package pipeline

import (
	"path"
	"sync"

	"parallax/fusefs"
	"parallax/shield"
)

// A grant is a running intent that the person approved. It is safe for concurrent use, as an
// undo is judged while the mount goes on asking.
type grant struct {
	intent shield.Intent
	rule   string

	mu    sync.Mutex
	reach func(path string) bool
	paths map[string]bool // whether it reaches them
}

func (g *grant) admits(cfg *Config, c fusefs.Change, rule string) bool {
	switch c.Op {
	case fusefs.OpCreate:
		// Programs save through a temporary file beside the real one.
		if rule == g.rule && g.reaches(cfg, path.Dir(c.Path)) {
			g.mu.Lock()
			g.paths[c.Path] = true
			g.mu.Unlock()
		}
		return g.reaches(cfg, c.Path)
	case fusefs.OpMove:
		from, to := g.covers(cfg, c.Path), g.covers(cfg, c.To)
		return from && (to || cfg.guard.Write(c.To).Decision == shield.Allow) ||
			to && cfg.guard.Remove(c.Path).Decision == shield.Allow && cfg.guard.Read(c.Path).Decision == shield.Allow
	}
	return g.reaches(cfg, c.Path)
}

// covers is reaches, but a directory counts only if the intent would change any file in it.
func (g *grant) covers(cfg *Config, name string) bool {
	if !g.reaches(cfg, name) {
		return false
	}
	entries, _ := cfg.Options.Files.ReadDir(path.Join(cfg.Options.Root, name))
	return len(entries) == 0 || g.reaches(cfg, name+"/any-file-at-all")
}

// reaches reports whether the intent changes a path or anything beneath it.
func (g *grant) reaches(cfg *Config, name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reach == nil {
		g.reach = cfg.guard.Reach(g.intent)
	}
	if _, known := g.paths[name]; !known {
		g.paths[name] = g.reach(name)
	}
	return g.paths[name]
}
