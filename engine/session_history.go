package engine

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/guarded"
	"parallax/fusefs"
	"parallax/ipc"
	"parallax/shield"
)

// caller returns the session whose token came with a call, or "" for the owner's.
func (s *server) caller(ctx context.Context) (string, error) {
	if s.owner.Admits(ctx) {
		return "", nil
	}
	return s.actingAs(ctx, "")
}

// shownTo keeps from a session what others typed.
func shownTo(session string, m *ipc.Snapshot) *ipc.Snapshot {
	if session != "" && m.Session != session {
		m.Prompt, m.Command, m.Via, m.Message = "", shield.Redact(m.Command), shield.Redact(m.Via), shield.Redact(m.Message)
	}
	return m
}

// mayRead comes before a session gets any contents of a path from history. It is called
// with the store's locks held.
func (e *engine) mayRead(session, path string) error { return e.daemon.pipeline.Read(session, path) }

// patchesFor returns the test of whether a session, or with none the owner, may see a
// difference's contents. What was gone before the session began, it never could read.
func (e *engine) patchesFor(session string, store *cow.Store, c cow.Comparison) func(cow.Difference) error {
	if session == "" {
		return func(cow.Difference) error { return nil }
	}
	opened, witnessed := e.daemon.pipeline.Opened(session)
	for _, id := range []uint64{c.From, c.To} {
		if id != 0 && id != cow.Now {
			snapshot, err := store.Snapshot(id)
			witnessed = witnessed && err == nil && !snapshot.Time.Before(opened)
		}
	}
	return func(d cow.Difference) error {
		switch {
		case !witnessed:
			return errors.New("contents from before this session are not shown to it")
		case !readable(d.Before) || !readable(d.After):
			return errors.New("its permissions do not let it be read")
		case d.From != "":
			if err := e.mayRead(session, d.From); err != nil {
				return err
			}
		}
		return e.mayRead(session, d.Path)
	}
}

func readable(f *cow.File) bool { return f == nil || f.Attrs().Mode&0o400 != 0 }

// confineUndo keeps an undo to the commands of the session that asks for it.
func (s *server) confineUndo(ctx context.Context, session string, request *ipc.UndoRequest, undo *cow.Undo) error {
	own := request.Session == session
	if request.Target != 0 {
		err := s.withHistory(func(store *cow.Store) error {
			target, err := store.Snapshot(request.Target)
			own = target.Session == session && target.Kind == cow.KindCommand
			return err
		})
		if err != nil {
			return err
		}
	}
	if request.Force {
		return s.overreach(ctx, session, "only the owner may force an undo")
	} else if !own {
		return s.overreach(ctx, session, "session "+session+" may undo only its own commands")
	}
	undo.Vet = func(changes []cow.Change) error { return s.mayRestore(session, changes) }
	return nil
}

// mayRestore asks the mount's guard about a session's undo, which would otherwise be a
// way to change protected paths. A directory that comes may be one that goes, moved.
func (e *engine) mayRestore(session string, changes []cow.Change) error {
	guard := e.daemon.pipeline
	const maxQuestions = 1 << 18
	var asked []fusefs.Change
	var leaving []string
	for _, c := range changes {
		// Its files may have been edited while they were elsewhere, and are not listed.
		if c.IsDir && c.Effect == cow.Restored && guarded.Folder(c.Path) {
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
	cause := &cow.Cause{Key: "undo " + session, Session: session, Command: "parallax undo", Confined: true}
	for _, c := range asked {
		if !guard.Permits(cause, c) {
			return errProtected(c.Path)
		}
	}
	return nil
}

func errProtected(path string) error {
	return &ipc.Error{Code: codes.PermissionDenied, Message: fmt.Sprintf("the undo would change %q, which is protected", path), Hint: "ask the user to undo it"}
}
