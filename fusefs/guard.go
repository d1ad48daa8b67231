package fusefs

import (
	"golang.org/x/sys/unix"

	"parallax/cow"
)

// A Guard has a say in every change.
type Guard interface {
	// Active reports whether it might refuse any. If not, no path is worked out.
	Active() bool
	// Permits is called inside the door, so that no rename comes between the answer
	// and the change. It must not wait, nor call the store.
	Permits(*cow.Cause, Change) bool
}

// An Op is what a change does to a path.
type Op string

// The operations.
const (
	OpCreate Op = "create"
	OpWrite  Op = "write" // of contents or attributes, or a new hard link to the file
	OpRemove Op = "remove"
	OpMove   Op = "move"
)

// A Change is what a request is about to do to one path of the workspace.
type Change struct {
	Op       Op
	Path, To string
}

// A target is what a request changes, as the kernel names it.
type target struct {
	written  *cow.Inode
	op       Op // on name, if any
	name, to cow.Name
	exchange bool
}

// check asks the guard about every path that a request changes.
func (t target) check(tx *cow.Tx, guard Guard, cause *cow.Cause) error {
	var changes []Change
	if t.written != nil {
		paths, err := tx.Paths(t.written)
		if err != nil {
			return err
		}
		for _, path := range paths {
			changes = append(changes, Change{Op: OpWrite, Path: path})
		}
	}
	if t.op == OpMove {
		from, to := tx.PathOf(t.name), tx.PathOf(t.to)
		if changes = append(changes, Change{OpMove, from, to}); t.exchange {
			changes = append(changes, Change{OpMove, to, from})
		}
	} else if t.name.Base != "" {
		changes = append(changes, Change{Op: t.op, Path: tx.PathOf(t.name)})
	}
	for _, change := range changes {
		if change.Path != "" && !guard.Permits(cause, change) {
			return unix.EPERM
		}
	}
	return nil
}
