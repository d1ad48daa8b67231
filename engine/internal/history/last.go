package history

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/auditindex"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

var errNoSessions = &ipc.Error{Code: codes.NotFound, Message: "history has no session yet", Hint: `"parallax run" starts one`}

// SessionNamed turns "last" into the session that last began or made a snapshot, and returns any
// other name as it is. A terminal is last only where there is no other session, as its user
// reviews from there. Call it outside Workspace.Use.
func SessionNamed(w *workspace.Workspace, name string) (string, error) {
	if name != ipc.LastSession {
		return name, nil
	}
	err := w.UseHistory(func(store *cow.Store) error {
		taken, err := store.Index.HasSession(name) // an older version allowed the name
		if taken || err != nil {
			return err
		}
		openings, err := auditindex.Openings(w.Dir.Folder.Root)
		if err == nil {
			name, err = newestSession(store, openings)
		}
		return err
	})
	if err == nil && name == "" {
		err = errNoSessions
	}
	return name, err
}

// CheckWork fails for a session that only the audit log knows. A diff or an undo would call
// it unknown, although it is listed. Call it outside Workspace.Use.
func CheckWork(ctx context.Context, w *workspace.Workspace, session string) error {
	if session == "" {
		return nil
	}
	has := false
	err := w.UseHistory(func(store *cow.Store) (err error) {
		has, err = store.Index.HasSession(session)
		return err
	})
	if err == nil && !has && CheckSession(ctx, w, session) == nil {
		return apierror.New(codes.NotFound, `"parallax sessions" lists the others`, "session %q has no snapshot: it changed nothing, or has been pruned", session)
	}
	return err
}

func newestSession(store *cow.Store, openings []auditindex.Opening) (string, error) {
	var newest auditindex.Opening
	opened := map[string]bool{}
	for _, opening := range openings {
		if !opening.OffRecord {
			newest, opened[opening.Session] = opening, true
		}
	}
	terminal := ""
	for s, err := range store.Index.NewestFirst(cow.Now) {
		switch {
		case err != nil || s.Time.Before(newest.Time):
			return newest.Session, err
		case s.Kind != cow.KindCommand || s.Session == "":
		case opened[s.Session] || !actor.IsTerminalSession(s.Session):
			return s.Session, nil
		default:
			terminal = cmp.Or(terminal, s.Session)
		}
	}
	return cmp.Or(newest.Session, terminal), nil
}
