package capture

import (
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// A Restoration is the changes of a rollback or an undo. Its snapshot stays open until End,
// which is how recovery knows to reverse it. Its user holds the write lock throughout, and the
// tree's for each call, so that nobody sees the workspace half restored.
type Restoration struct{ *Tx }

// BeginRestoration closes the open snapshots. What the changes outdate is added to stale.
func (r *Recorder) BeginRestoration(cause journal.Cause, stale *tree.Stale) (Restoration, error) {
	if err := r.snapshots.closeAll(); err != nil {
		return Restoration{}, err
	}
	r.changes.Add(1) // so that work in the background waits for a pause after it
	id, err := r.snapshots.begin(cause)
	return Restoration{&Tx{rec: r, tree: r.Tree, id: id, stale: stale}}, err
}

// ID is that of the snapshot.
func (r Restoration) ID() uint64 { return r.id }

// End closes the snapshot. If that fails, nothing else is written until it has
// succeeded: after a crash, an open rollback is reversed with all that followed it.
func (r Restoration) End() error {
	r.rec.Log.repairLater(func() error { return r.rec.snapshots.end(r.id) })
	return r.rec.Log.repair()
}

// Pulse dates the journal between two changes. No tick can do so while a restoration runs, and the
// index takes the records from one date to the next at once.
func (r Restoration) Pulse() {
	_ = r.rec.Log.Append(&journal.Record{Kind: journal.Pulse, Time: time.Now().UnixNano()}) // a failure stops the next change
}

// DropDescriptors lets the inodes that lose their last name from now on go out of reach.
// A rollback refers to all that it removes, and would otherwise need a descriptor for each.
func (r Restoration) DropDescriptors() { r.abandons = true }

// Remake is Make for an inode that history is to know as an earlier one.
func (r Restoration) Remake(name tree.Name, spec tree.Spec, origin journal.Origin) (*tree.Inode, error) {
	return r.make(name, spec, origin, new(unix.Stat_t))
}

// Fill copies the contents of src into dst, which is new.
func (r Restoration) Fill(dst, src *tree.Inode) error { return r.fill(dst, src) }

// Overwrite runs a change that destroys no more than span of n.
func (r Restoration) Overwrite(n *tree.Inode, span spans.Span, change func(*tree.File) error) error {
	return r.overwrite(n, loss{Span: span}, change)
}

// Alter runs a change to the attributes of n. Unless it modifies n, it only goes with changes to the names in it.
func (r Restoration) Alter(n *tree.Inode, modifies bool, change func(*tree.File) error) error {
	return r.alter(n, purpose(modifies), change)
}
