// Package resume owns how a mount comes back: at login, and after its daemon has died.
//
// What comes back is what the user mounted and did not unmount, with the same options. Nobody
// is there to consent, so no store is made, mended or adopted on the way. A dead mount stays
// in place until a live one replaces it.
package resume

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

const (
	// revivalDelay lets what killed the daemon pass, and the processes of its sessions end.
	revivalDelay = 2 * time.Second
	// A daemon that keeps dying is left dead.
	maxRevivals   = 5
	revivalWindow = 10 * time.Minute
)

// A Start runs a daemon that resumes the store id at dir, and returns once that serves or has failed.
type Start func(dir, id string) error

// An Outcome tells of one attempt to mount a workspace again.
type Outcome struct {
	Dir string
	Err error
}

// All mounts each workspace that is due. Of several callers one does the work, and the others wait for it.
func All(start Start) (outcomes []Outcome) {
	release := Hold()
	pending := slices.ContainsFunc(state.IDs(), isDue)
	release()
	if !pending || locate.OwnerOnly() != nil { // a shell in a session reads the user's start files too
		return nil
	}
	defer exclude()()
	for _, branches := range []bool{false, true} { // they need their projects
		for _, id := range state.IDs() {
			k, due := recallDue(id)
			if due && (k.Origin != "") == branches && !abandoned(k) {
				outcomes = append(outcomes, Outcome{k.Dir, attempt(k, start)})
			}
		}
	}
	return outcomes
}

// abandoned reports a branch whose project has not come back. If that never will, neither does the branch.
func abandoned(k locate.Known) bool {
	if k.Origin == "" || locate.HasDaemon(k.Origin) {
		return false
	}
	if state.LoadResume(k.Origin) == nil {
		_ = state.DropResume(k.ID) // else it is passed over again
	}
	return true
}

func isDue(id string) bool { return state.LoadResume(id) != nil && !locate.HasDaemon(id) }

func recallDue(id string) (k locate.Known, due bool) {
	if !isDue(id) {
		return k, false
	}
	return locate.Recall(id)
}

// Revive brings back the dead mount of a store, unless the user has seen to it meanwhile.
func Revive(id string, start Start, notice func(string)) error {
	for {
		time.Sleep(revivalDelay)
		if k, _ := locate.Recall(id); k.Origin != "" { // what killed a branch may have killed its project, whose own reviver reports
			_, _ = reviveOnce(k.Origin, start)
		}
		failure, err := reviveOnce(id, start)
		if failure == nil {
			return err
		}
		notice(failure.Error())
	}
}

// reviveOnce returns the failure of an attempt, or the reason to make none.
func reviveOnce(id string, start Start) (failure, err error) {
	defer exclude()()
	k, due := recallDue(id)
	record := state.LoadResume(id)
	if !due || k.Mount == nil || record == nil {
		return nil, nil
	}
	record.Revivals = slices.DeleteFunc(record.Revivals, func(t time.Time) bool { return time.Since(t).Abs() > revivalWindow })
	if len(record.Revivals) >= maxRevivals {
		if record.Problem == "" {
			record.Problem = fmt.Sprintf("its daemon died again after %d restarts", maxRevivals)
		}
		return nil, errors.Join(fmt.Errorf("%s stays dead: %s", k.Dir, record.Problem), record.Save(id))
	}
	// An attempt that cannot be counted could be repeated without end.
	record.Revivals = append(record.Revivals, time.Now())
	if err := record.Save(id); err != nil {
		return nil, err
	}
	return attempt(k, start), nil
}

func attempt(k locate.Known, start Start) error {
	err := k.Lost
	if err == nil {
		err = start(k.Dir, k.ID)
	}
	if err == nil {
		return nil
	}
	cause := ipc.AsError(apierror.Explain(err))
	record := state.LoadResume(k.ID)
	if record != nil && record.Problem != cause.Message {
		record.Problem = cause.Message
		_ = record.Save(k.ID) // it is only for "list"
	}
	message := fmt.Sprintf("%s was not mounted again: %s", k.Dir, cause.Message)
	if err := keepDead(k); err != nil {
		message += fmt.Sprintf("; it is now an ordinary directory, as no dead mount could be put back: %v", err)
	}
	hint := fmt.Sprintf(`"parallax unmount %s" stops these attempts`, proc.Quote(k.Dir))
	if cause.Hint != "" {
		hint = cause.Hint + "; " + hint
	}
	return apierror.Failure(hint, "%s", message)
}

// keepDead puts back a dead mount that a failed daemon has taken away.
func keepDead(k locate.Known) error {
	if k.Mount == nil || isMounted(k.ID, k.Dir) {
		return nil
	}
	return fusefs.Block(k.Dir, k.ID)
}

func isMounted(id, dir string) bool {
	_, err := fusefs.Find(func(mount fusefs.Entry) bool { return mount.Source == id && mount.Dir == dir })
	return !errors.Is(err, fusefs.ErrGone)
}

// DropAt gives up the workspaces that were last at dir and have no mount. It returns their stores.
func DropAt(dir string) (dropped []string, err error) {
	for _, id := range state.IDs() {
		k, due := recallDue(id)
		if due && k.Dir == dir && k.Mount == nil {
			dropped, err = append(dropped, id), errors.Join(err, state.DropResume(id))
		}
	}
	return dropped, err
}
