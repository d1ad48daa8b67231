package ops

import (
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// A Guard has a say in every change.
type Guard interface {
	// Active reports whether it might refuse any. If not, no path is worked out.
	Active() bool
	// Permits is called while the store is locked for the change, so that no rename comes
	// between the answer and the change. It must not wait, nor call the store.
	Permits(*cow.Cause, Change) bool

	// Watching reports whether a confined session is open. Permits hears of every
	// change by one, and meanwhile of those by callers that cannot be identified.
	Watching() bool
	// Isolated reports whether sessions need nodes of their own for the file at path.
	// Alike reports whether that is the same for every name in two directories.
	// Like Permits, they may be called with the store's locks held.
	Isolated(path string) bool
	Alike(dir, other string) bool
	// Viewer is the same for all causes of one confined session, and "" for others.
	Viewer(*cow.Cause) string
	// Reads is asked before a viewer gets contents of an isolated file.
	Reads(cause *cow.Cause, path string) bool
}

// An Op is what a change does to a path.
type Op string

// The operations.
const (
	OpRead   Op = "read" // never that of a change
	OpCreate Op = "create"
	OpWrite  Op = "write" // of contents or attributes, or a new hard link to the file
	OpRemove Op = "remove"
	OpMove   Op = "move"
)

// A Change is what a request is about to do to one path of the workspace.
type Change struct {
	Op       Op
	Path, To string
	Type     uint32 // of the inode that is made, written, moved or removed
	Thread   int    // that asks for it, or 0
	Detail
}

// A Detail says more about a creation or a write.
type Detail struct {
	Linked    bool   // it makes a hard link
	AttrsOnly bool   // it leaves the contents alone
	Emptied   bool   // it cuts them to nothing
	Data      []byte // what it writes at the start of the file, or the target of a new symlink
	Wrote     []byte // what it writes at the offset At
	At        int64
}

// A target is what a request changes, as the kernel names it.
type target struct {
	written   *cow.Inode
	op        Op // on name, if any
	name, to  cow.Name
	exchange  bool
	appending bool
	made      uint32 // the type of a new inode
	through   uint64 // the node that is written, if that is not the one that the request is addressed to
	Detail
}

// check asks the guard about every path that a request changes.
func (t target) check(tx *cow.Tx, guard Guard, cause *cow.Cause, thread int) error {
	var changes []Change
	if t.written != nil {
		paths, err := tx.Paths(t.written)
		if err != nil {
			return err
		}
		for _, path := range paths {
			changes = append(changes, Change{Op: OpWrite, Path: path, Type: t.written.Type(), Detail: t.Detail})
		}
	}
	typeAt := func(name cow.Name) uint32 {
		if n := tx.At(name); n != nil {
			return n.Type()
		}
		return 0
	}
	if t.op == OpRemove {
		t.made = typeAt(t.name)
	}
	if t.op == OpMove {
		from, to := tx.PathOf(t.name), tx.PathOf(t.to)
		changes = append(changes, Change{Op: OpMove, Path: from, To: to, Type: typeAt(t.name)})
		if t.exchange {
			changes = append(changes, Change{Op: OpMove, Path: to, To: from, Type: typeAt(t.to)})
		} else if victim := typeAt(t.to); victim != 0 {
			changes = append(changes, Change{Op: OpRemove, Path: to, Type: victim})
		}
	} else if t.name.Base != "" {
		changes = append(changes, Change{Op: t.op, Path: tx.PathOf(t.name), Type: t.made, Detail: t.Detail})
	}
	for _, change := range changes {
		change.Thread = thread
		if change.Path != "" && !guard.Permits(cause, change) {
			return unix.EPERM
		}
	}
	return nil
}
