package pipeline

import (
	"strings"

	"parallax/engine/internal/guarded"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
)

// Obey guards the hooks and the included settings of a repository, by their absolute paths,
// until the mount ends. It reports whether any is new.
func (g *Guard) Obey(hooks, includes []string) bool {
	for root := g.config.Load().Options.Root; ; {
		old := g.layout.Load()
		layout, newHooks := old.Obeying(root, guarded.RuleGitHooks, hooks)
		layout, newIncludes := layout.Obeying(root, guarded.RuleGitConfig, includes)
		if g.layout.CompareAndSwap(old, &layout) {
			return newHooks || newIncludes
		}
	}
}

// Paths lists the guarded files and the memory files that a repository could track.
func (g *Guard) Paths() []string {
	return append(g.layout.Load().Paths(), g.config.Load().Memory.Paths()...)
}

// Guards reports a path at which a confined session can put no file.
func (g *Guard) Guards(path string) bool {
	layout := g.layout.Load()
	return layout.File(path) || layout.Folder(path)
}

// Admit returns what holds for one confined session, until Dismiss.
func (g *Guard) Admit(s *session.Session) *guarded.Session {
	own := guarded.NewSession()
	g.admitted.Store(s, own)
	return own
}

// Dismiss forgets a session whose processes have ended.
func (g *Guard) Dismiss(s *session.Session) { g.admitted.Delete(s) }

func (g *Guard) own(s *session.Session) *guarded.Session {
	found, _ := g.admitted.Load(s)
	own, _ := found.(*guarded.Session)
	return own
}

// gitLineage goes by names, which a process can choose. That gains it only what git may do.
func gitLineage(thread int) (pids []int) {
	const deepest = 8
	for pid := proc.ProcessOf(thread); len(pids) < deepest && strings.HasPrefix(proc.Name(pid), "git"); {
		stat, _ := proc.ReadStat(pid) // one that has ended has no parent
		pids, pid = append(pids, pid), stat.Parent
	}
	return pids
}
