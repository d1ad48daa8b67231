package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/guarded"
	"parallax/engine/internal/session"
	"parallax/fusefs"
	"parallax/ipc"
	"parallax/shield"
)

// A Guard judges the system calls on the mount. It implements fusefs.Guard.
type Guard struct {
	sessions  *session.Registry
	actions   *actions
	config    *atomic.Pointer[Config]
	layout    atomic.Pointer[guarded.Layout]
	admitted  sync.Map // from a confined session to its *guarded.Session
	anyTagged func() bool
	readFile  func(name string) ([]byte, error)
	refusals  refusalLog
}

// Active implements fusefs.Guard.
func (g *Guard) Active() bool { return g.config.Load().guard.Active() || g.sessions.AnyUnconfined() }

// Permits implements fusefs.Guard. Nobody is asked about a system call, as every other
// change would wait behind it: what needs approval must have had it as an intent.
func (g *Guard) Permits(cause *cow.Cause, c fusefs.Change) bool {
	cfg, s := g.config.Load(), g.sessions.Find(cause.Session)
	passes := func(v shield.Verdict) bool {
		admits := func(approved *grant) bool { return approved.admits(cfg, c, v.Rule) }
		if v.Decision == shield.Allow || v.Decision == shield.Escalate && slices.ContainsFunc(g.grants(cause), admits) {
			return true
		}
		g.refuse(s, cause, c, v)
		return false
	}
	vouched := cause.Confined && g.own(s).Vouched(c, gitLineage, g.readFile)
	return passes(g.sessionRules(cfg, s, cause, c, vouched)) && passes(cfg.changeVerdict(c)) &&
		(!g.confined(cause) || passes(g.confinedRules(cfg, s, c, vouched)))
}

func (cfg *Config) changeVerdict(c fusefs.Change) shield.Verdict {
	switch c.Op {
	case fusefs.OpRemove:
		return cfg.guard.Remove(c.Path)
	case fusefs.OpMove:
		return cfg.guard.Move(c.Path, c.To)
	default:
		return cfg.guard.Write(c.Path)
	}
}

// grants returns those of a cause's session. The pages of a mapping come with no
// session, so for them it returns all.
func (g *Guard) grants(cause *cow.Cause) []*grant {
	return g.actions.grants(func(s *session.Session) bool { return s.Name == cause.Session || cause.Key == "" })
}

func (g *Guard) refuse(s *session.Session, cause *cow.Cause, c fusefs.Change, v shield.Verdict) {
	switch {
	case s == nil:
	case v.Rule == guarded.RuleOtherWorktree:
		s.Refusals.AddExplained(session.RefusedChange, v.Rule, c.Path+" is part of another worktree, which --write with its path opens")
	case v.Rule == guarded.RuleGitHooks || v.Rule == guarded.RuleGitConfig:
		s.Refusals.AddExplained(session.RefusedChange, v.Rule,
			"git would obey "+cmp.Or(c.To, c.Path)+" outside the session too, so change it there, or approve an intent that names it")
	default:
		s.CountRule(session.RefusedChange, v.Rule)
	}
	if !offRecord(s, cause) {
		g.refusals.add(cause, c, v)
	}
}

// FlushRefusals records the refusals that are still being counted.
func (g *Guard) FlushRefusals() { g.refusals.flush() }

// CheckUndo judges a session's undo, which would otherwise be a way to change protected paths.
// A directory that comes may be one that goes, moved. Writers usually go on meanwhile.
func (g *Guard) CheckUndo(s *session.Session, changes []cow.Change) error {
	const maxQuestions = 1 << 18
	var asked []fusefs.Change
	var leaving []string
	for _, c := range changes {
		// Its files may have been edited while they were elsewhere, and are not listed.
		if c.IsDir && c.Effect == cow.Restored && g.layout.Load().Folder(c.Path) {
			return errProtected(c.Path)
		} else if c.IsDir && c.Effect == cow.Removed {
			leaving = append(leaving, c.Path)
		}
	}
	for _, c := range changes {
		op := map[cow.Effect]fusefs.Op{cow.Restored: fusefs.OpCreate, cow.Removed: fusefs.OpRemove, cow.Modified: fusefs.OpWrite}[c.Effect]
		change := fusefs.Change{Op: op, Path: c.Path, Type: map[bool]uint32{false: unix.S_IFREG, true: unix.S_IFDIR}[c.IsDir]}
		asked = append(asked, change)
		if c.IsDir && c.Effect == cow.Restored {
			for _, from := range leaving {
				asked = append(asked, fusefs.Change{Op: fusefs.OpMove, Path: from, To: c.Path, Type: unix.S_IFDIR})
			}
		}
		if len(asked) > maxQuestions {
			return &ipc.Error{Code: codes.PermissionDenied, Message: "the undo is too large to check against protected paths", Hint: "ask the user to undo it"}
		}
	}
	cause := &cow.Cause{Key: "undo " + s.Name, Session: s.Name, Command: "parallax undo", Confined: true}
	for _, c := range asked {
		if !g.Permits(cause, c) {
			return errProtected(c.Path)
		}
	}
	return nil
}

func errProtected(path string) error {
	return &ipc.Error{Code: codes.PermissionDenied, Message: fmt.Sprintf("the undo would change %q, which is protected", path), Hint: "ask the user to undo it"}
}
