// Package planning finds the steps of a rollback or an undo. It reads a view, and changes nothing.
//
// Each decides what every name and file should be, which is called its want. One planner
// then finds the way there from the present.
package planning

import (
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// An Action is how a name comes to lead to the right inode.
type Action uint8

// The actions of a step.
const (
	Keep   Action = iota // Inode is there already
	Remove               // Inode is there, and nothing should be
	Bring                // Inode is elsewhere: move or link it here
	Copy                 // Inode must be left as it is: make a copy here
	Make                 // make a file of Contents or Spec alone
	Mkdir                // make a directory
)

// A Step sets one name right, and then the names below it.
type Step struct {
	Base     string
	Action   Action
	File     uint32 // the same for all names of one file, or 0 if it has no other
	Inode    *tree.Inode
	Was      *tree.Inode     // what has to make way
	Origin   *journal.Origin // of what is made, if it has one
	Spec     *tree.Spec      // of what is made, unless that is a regular file
	Contents *Contents       // for a file whose bytes differ
	Attrs    *tree.Attrs     // to set at the end, or nil
	Children []*Step
}

// Inodes counts those that s and the steps below it make, at most.
func (s *Step) Inodes() (count int64) {
	if s.Action == Copy || s.Action == Make || s.Action == Mkdir {
		count++
	}
	for _, child := range s.Children {
		count += child.Inodes()
	}
	return count
}

// An Effect is what a rollback does to a path, as its user sees it.
type Effect int

// The effects.
const (
	Restored Effect = iota
	Removed
	Modified
)

// A Change is one line of a report. A directory that comes or goes stands for all in it.
type Change struct {
	Path    string
	Effect  Effect
	IsDir   bool
	Entries int // below the directory
}

// A Plan leads from now to then.
type Plan struct {
	Root     *Step // nil if there is nothing to do
	Changes  []Change
	Counts   [3]int    // by Effect
	Trivial  int       // of those: a new mtime alone, or an editor's swap file
	Problems []Problem // paths that it cannot vouch for
	Notes    []Problem // paths that it leaves, or reaches, for a reason
	Bytes    int64     // about how much room the contents need
	Marked   []Problem // files that get conflict markers
	Staying  []string  // generated folders that an undo leaves as they are
	Rest     Rest      // of an undo
	Digest   []byte    // differs if the plan does, or a file that it changes

	// Surplus has the names of files that are to go, and so may be moved where
	// their file is wanted.
	Surplus map[tree.Name]bool
	// InUse says, by path, who relies on files that are to change or to lose a name.
	InUse map[string]string

	repositories map[*tree.Inode]bool // git directories, which go back whole
	selection    *past.Selection      // of a rollback
}

// A Problem is something to be said about a path.
type Problem struct{ Path, Reason string }

// Limits say how far a plan may go.
type Limits struct {
	Paths  []string // none means all
	Spared []string // by an undo
	// FilesOnly keeps an undo out of git directories.
	FilesOnly bool
	// Choice, if set, keeps an undo to a part of the work.
	Choice *Choice
	// Takings are the earlier undos of parts of the work, newest first.
	Takings []Taking
	// Merge has an undo write conflict markers where it can, in place of a conflict.
	Merge bool
	// Generated gives an undo the folder of dependencies or of build output that a path is or lies in, or "".
	Generated func(path string, isDir bool) string
	// Running reports whether a program runs from a file, which then is replaced, not patched.
	Running func(*tree.Inode) bool
	// Holder says who has a file locked or mapped, if anyone has.
	Holder func(*tree.Inode) string
	// Mounts has the mount points, each with the position from which records tell of what is there.
	Mounts map[string]int64
}
