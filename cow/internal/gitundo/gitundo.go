// Package gitundo owns the undo of work in a git directory that others have used since. It takes
// back each ref, index entry, stash and setting by itself, and only where it is as the work left it.
//
// Two things hold afterwards. A commit that a ref led to still has one, unless the work brought
// it. And no ref, log or index names an object that is gone.
package gitundo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
	"parallax/cow/internal/past"
)

// A Span is a stretch of the journal in which only the work changed the git directory.
type Span struct{ From, To int64 }

// A Result says what is to become of the files of a git directory, by their paths in it. Rewinds
// come first. It leaves out the ordinary files, except in a worktree that the work made or removed.
type Result struct {
	Rewinds map[string]int64      // the position at which a file or a folder was as it is to be
	Writes  map[string][]byte     // nil removes a file
	Objects map[string]past.State // to come back

	Worktrees map[string]bool // the folders of those that the work made or removed, and whether each is to be there

	Left      []string          // what the work did that stays, and why
	Notes     []string          // what else the user should know
	Conflicts map[string]string // why a file that is written overrides later work
}

// A turn is a Span, with the repository at both ends.
type turn struct {
	Span
	before, after *gitdir.Repo
	source        *source // once it is needed
}

func (t *turn) changed(name string) []string { return t.before.Changed(t.after.Folder, name) }

// An undo starts by wanting all as it is now, and then takes back one turn after another, the newest first.
type undo struct {
	Result
	now    *gitdir.Repo
	turns  []*turn // the newest first
	unseen bool

	present *gitgraph.Store
	graph   *gitgraph.Graph // has the objects that have been pruned too

	refs      gitdir.Refs
	left      map[string]bool // refs that stay
	stash     gitdir.Log
	logs      map[string]gitdir.Log // those that get lines back
	ownMoves  map[string]gitdir.Log // the lines that the work added
	checkouts map[string]*checkout
}

// Plan takes the spans of the work, the oldest first. With unseen, objects may have gone without a
// record. It fails if a part of the directory that it needs cannot be read.
func Plan(now past.Folder, spans []Span, unseen bool) (*Result, error) {
	u := &undo{
		Result: Result{
			Rewinds: map[string]int64{}, Writes: map[string][]byte{}, Objects: map[string]past.State{},
			Worktrees: map[string]bool{}, Conflicts: map[string]string{},
		},
		now: gitdir.Open(now), unseen: unseen,
		left: map[string]bool{}, logs: map[string]gitdir.Log{}, ownMoves: map[string]gitdir.Log{}, checkouts: map[string]*checkout{},
	}
	for _, span := range slices.Backward(spans) {
		u.turns = append(u.turns, &turn{Span: span, before: gitdir.Open(now.At(past.At(span.From))), after: gitdir.Open(now.At(past.At(span.To)))})
	}
	if slices.ContainsFunc(u.repos(), func(r *gitdir.Repo) bool { return !r.Exists() }) {
		return nil, gitdir.ErrFormat
	}
	u.start()
	for _, t := range u.turns {
		u.undoTurn(t)
	}
	u.finish()
	var err error
	for _, r := range u.repos() {
		err = cmp.Or(err, r.Err)
	}
	return &u.Result, err
}

func (u *undo) repos() []*gitdir.Repo {
	repos := []*gitdir.Repo{u.now}
	for _, t := range u.turns {
		repos = append(repos, t.before, t.after)
	}
	return repos
}

func (u *undo) start() {
	u.refs, u.stash = maps.Clone(u.now.Refs()), u.now.Stash()
	var stores []*gitgraph.Store
	for _, r := range u.repos() {
		stores = append(stores, r.Objects())
	}
	u.present, u.graph = stores[0], u.now.Graph(stores...)
	for _, name := range u.now.Checkouts() {
		u.checkouts[name] = newCheckout(name, u.now)
	}
}

// undoTurn takes the refs before the index and the operations, which depend on where HEAD ends up.
func (u *undo) undoTurn(t *turn) {
	u.undoStored(t)
	u.undoWorktrees(t)
	var idle []*checkout
	held := map[string]bool{}
	for _, c := range u.lasting(t) {
		if c.busy(t) {
			held[c.name+"HEAD"], held[gitdir.Target(u.refs[c.name+"HEAD"])], held[c.operation.Rebasing(c.name)] = true, true, true
			u.leaveBusy(c, t)
		} else {
			idle = append(idle, c)
		}
	}
	u.undoRefs(t, held)
	u.undoStash(t)
	u.undoLogs(t)
	for _, c := range idle {
		u.undoIndex(c, t)
		u.undoOperation(c, t)
	}
}

func (u *undo) finish() {
	u.refs.Set(gitdir.Stash, u.stashTop())
	u.keepCommits()
	u.writeRefs()
	u.writeLogs()
	u.undoConfig("config", u.now)
	for _, name := range slices.Sorted(maps.Keys(u.checkouts)) {
		c := u.checkouts[name]
		u.writeIndex(c)
		u.undoConfig(name+"config.worktree", c.base)
	}
}

func (u *undo) leave(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(u.Left, reason) {
		u.Left = append(u.Left, reason)
	}
}

// Pushes has a note for each branch that the work pushed, which no undo can take back.
func Pushes(now past.Folder, spans []Span) (notes []string) {
	for _, span := range spans {
		before, after := gitdir.Open(now.At(past.At(span.From))), gitdir.Open(now.At(past.At(span.To)))
		for _, name := range before.Changed(after.Folder, "logs/refs/remotes") {
			if ref := gitdir.RefOfLog(name); after.Log(ref).Without(before.Log(ref)).Pushed() {
				notes = append(notes, fmt.Sprintf("the remote keeps what was pushed to %s", gitdir.Short(ref)))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(notes)))
}
