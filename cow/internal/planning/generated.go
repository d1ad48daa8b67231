package planning

import (
	"slices"

	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

// Tools write to their folders all day, and that is never a conflict. A folder that the work made
// goes with all that tools have put in it since. An older one in which later work meets the work's
// stays whole, since its tool could not trust a mixture of the two.

const noteGenerated = "it stays as it is, as its tools have written to it since"

// generatedFolder returns the folder of dependencies or of build output that a path is or lies in, or "".
func (u *undoer) generatedFolder(at string, isDir bool) string {
	if u.limits.Generated == nil {
		return ""
	}
	return u.limits.Generated(at, isDir)
}

// holdsOnlyGenerated reports whether all that is to stay in dir is of tools, and is not excluded.
func (u *undoer) holdsOnlyGenerated(dir *past.Node) bool {
	for _, base := range u.Bases(dir, true) {
		e := dir.Entries[base]
		if e.Want == nil {
			continue
		}
		at := u.PathOf(e)
		if u.claimed[e] || u.generatedFolder(at, e.Want.IsDir()) == "" || u.keepsWork(e) || e.Want.IsDir() && !u.holdsOnlyGenerated(e.Want) {
			return false
		}
	}
	return true
}

// keepsWork reports whether e has what no tool put there: a part of the work that is not
// chosen, or something that was moved in.
func (u *undoer) keepsWork(e *past.Entry) bool {
	if u.work != nil && slices.ContainsFunc(u.work.events[e], func(t touch) bool { return u.left[t] }) {
		return true
	}
	return slices.ContainsFunc(e.Want.Places, func(other *past.Entry) bool {
		return other.InWorkspace() && u.generatedFolder(u.PathOf(other), e.Want.IsDir()) == ""
	})
}

// excuseGenerated drops the conflicts in generated folders that go, and returns the others that have any.
// One that is left in a spared folder is for the sake of a file that no tool made, and counts.
func (u *undoer) excuseGenerated(spared []string) (staying []string) {
	u.conflicts = slices.DeleteFunc(u.conflicts, func(c Conflict) bool {
		e := u.Find(c.Path, past.AsNow)
		folder := u.generatedFolder(c.Path, slices.ContainsFunc(e.Occupants(), (*past.Node).IsDir))
		if folder == "" || slices.Contains(spared, folder) {
			return false
		}
		goes := u.Find(folder, past.AsNow).Want == nil && (c.Reason == reasonChanged || c.Reason == reasonChangedAgain || c.Reason == reasonUnseen)
		if !goes && !slices.Contains(staying, folder) {
			staying = append(staying, folder)
		}
		return true
	})
	return staying
}

// spareFolders keeps the undo out of some folders, but for the files in them that are not of tools.
func (u *undoer) spareFolders(folders []string) {
	if len(folders) == 0 {
		return
	}
	inside := func(e *past.Entry) bool {
		at := u.PathOf(e)
		within := e.InWorkspace() && slices.ContainsFunc(folders, func(folder string) bool { return fspath.Within(at, folder) })
		return within && u.generatedFolder(at, slices.ContainsFunc(e.Occupants(), (*past.Node).IsDir)) != ""
	}
	if u.work == nil {
		u.work = newWeb(u.touchesOf(u.mine))
	}
	for _, t := range u.work.touches {
		if t.file == nil && inside(t.entry) || t.file != nil && slices.ContainsFunc(t.file.Places, inside) {
			u.skipped[t] = true
		}
	}
	for _, folder := range folders {
		u.notes = append(u.notes, Problem{folder, noteGenerated})
	}
}
