package gitundo

import (
	"cmp"
	"fmt"
	"slices"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// A log keeps the lines that the work added, and gets one more for the undo, as it would for
// a reset. So it has no gap, and the lines of others stay as they are.

func (u *undo) undoStash(t *turn) {
	was, is := t.before.Stash(), t.after.Stash()
	u.stash = u.stash.Without(is.Without(was)).Refilled(was, is, func(m gitdir.Move) bool {
		whole := u.sourceOf(t).secure(m.New)
		if !whole {
			u.leave("stash %s does not come back, as its objects are gone", gitdir.Short(m.New))
		}
		return whole
	})
}

func (u *undo) wantedLog(ref string) gitdir.Log {
	if log, refilled := u.logs[ref]; refilled {
		return log
	}
	return u.baseOf(ref).Log(ref)
}

// undoLogs gives back the lines that t removed, by an expiry or along with their ref.
func (u *undo) undoLogs(t *turn) {
	for _, name := range slices.Concat(t.changed("logs"), t.changed("worktrees")) {
		ref := gitdir.RefOfLog(name)
		if gitdir.PartOf(name) != gitdir.Reflog || ref == gitdir.Stash {
			continue
		}
		was, is := t.before.Log(ref), t.after.Log(ref)
		u.ownMoves[ref] = append(u.ownMoves[ref], is.Without(was)...)
		if checkout, _ := gitdir.CheckoutOf(ref); u.refs[ref] == "" || !u.lasts(checkout, t) || len(was.Without(is)) == 0 {
			continue
		}
		objects := u.sourceOf(t)
		u.logs[ref] = u.wantedLog(ref).Refilled(was, is, func(m gitdir.Move) bool { return objects.secure(m.Old) && objects.secure(m.New) })
	}
}

// onlyInLostLogs lists the commits that others have had on refs that are to go, and that no log of a HEAD is to keep.
func (u *undo) onlyInLostLogs() (ids []string) {
	for name := range u.now.Refs() {
		if u.refs[name] == "" && name != gitdir.Stash {
			for _, m := range u.now.Log(name).Without(u.ownMoves[name]) {
				ids = append(ids, m.New)
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var kept []string
	for checkout := range u.checkouts {
		for _, m := range u.wantedLog(checkout + "HEAD") {
			kept = append(kept, m.New)
		}
	}
	slices.Sort(ids)
	slices.Sort(kept)
	return except(ids, kept)
}

func (u *undo) writeLogs() {
	for _, ref := range u.refNames() {
		base := u.baseOf(ref)
		switch {
		case base == nil:
		case u.refs[ref] == "":
			u.Writes[gitdir.LogName(ref)] = nil
		case ref != gitdir.Stash:
			u.writeLog(ref, base)
		case !slices.Equal(u.stash, u.now.Stash()):
			u.Writes[gitdir.LogName(ref)] = u.stash.Chained().Bytes()
		}
	}
}

func (u *undo) writeLog(ref string, base *gitdir.Repo) {
	was, value := base.Refs()[ref], u.refs[ref]
	id := u.refs.Resolve(value)
	switched := gitdir.IsHead(ref) && was != value && gitdir.Target(was)+gitdir.Target(value) != ""
	_, refilled := u.logs[ref]
	if !refilled && !switched && base.Refs().Resolve(was) == id {
		return
	}
	log := u.wantedLog(ref)
	if len(log) > 0 && gitgraph.IsID(id) && (switched || log[len(log)-1].New != id) {
		message := gitdir.UndoMessage
		if switched { // "git switch -" and "git status" look for these words
			message = fmt.Sprintf("checkout: moving from %s to %s", place(was), place(value))
		}
		log = append(log, gitdir.NewMove(log[len(log)-1].New, id, message))
	}
	if !slices.Equal(log, base.Log(ref)) {
		u.Writes[gitdir.LogName(ref)] = log.Bytes()
	}
}

// place returns the branch or the whole id that a HEAD has.
func place(head string) string { return cmp.Or(gitdir.Short(gitdir.Target(head)), head) }
