package past

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// A Node is one file through time, whatever its names. A view may have millions, so it is kept small.
type Node struct {
	Inode *tree.Inode // nil if it is no more: a removed directory, or a file that is packed or lost

	present *tree.Attrs // once they have been read
	Places  []*Entry    // the names that it has ever had, the latest first
	MadeBy  uint64
	madeAt  int64

	sum  *blobs.Ref // the digest of a held file, until it has been checked
	Want Version

	// Where a stamp is not what the last change left, someone wrote to the file unseen.
	stamp        tree.Stamp    // the earliest so far; zero within a capture
	observations []Observation // newest first; with an inode, the first is the present

	*contents // shared, and empty, until editContents

	Kind    uint32
	MadeUp  bool // it went without a record
	sealed  bool // the capture that is being replayed has its Seal
	broken  bool // it was written to unseen after the capture that is being replayed
	Altered bool // that happened while the file was in the store
	vouched bool // a stamp of it was recorded late, perhaps after newer ones under another name
}

// contents are the parts of a node that a file does without if it was only made, moved or deleted.
type contents struct {
	Captures  []Capture // newest first
	patches   []Patch   // of all captures, newest first
	*rarities           // shared, and empty, until edit
	own       bool      // of one node
}

// editContents comes before any change to the contents of a node.
func (n *Node) editContents() {
	if !n.own {
		n.contents = &contents{rarities: n.rarities, own: true}
	}
}

// rarities are the parts of a node that most regular files do without.
type rarities struct {
	clock *clock
	owned bool // by one node

	Origin  journal.Origin // if it is no more, and can be made again
	Spec    *tree.Spec     // of a branch's file that is not a regular one
	Erased  error          // why the store let it go
	Damage  error          // what checking its digest found
	doubts  []doubt
	Outside int64   // the position of the last Outside record for it
	heard   []int64 // and of those that left it there
	breaks  []int64 // the positions of the stamps after which it was written to unseen

	// A directory always has rarities of its own.
	Entries map[string]*Entry
	listed  bool // entries has all that it holds now
	Moved   bool // since it was last made
	awaited bool // it was made again, and the record of its removal is yet to come
	reborn  bool // it was removed, so any inode that it has now is another
	Held    bool // it is the store's
	Opaque  bool // it was made as a regenerable folder, and no record says what came into it
}

// edit comes before any change to the rarities of a file.
func (n *Node) edit() *rarities {
	if !n.owned {
		n.editContents()
		n.rarities = &rarities{clock: n.clock, owned: true}
	}
	return n.rarities
}

// Present is how n is now, or zero if it is no more.
func (n *Node) Present() Observation {
	if n.Inode == nil {
		return Observation{}
	}
	return n.observations[0]
}

// IsDir is false for a nil node.
func (n *Node) IsDir() bool { return n != nil && n.Kind == unix.S_IFDIR }

// IsFile reports whether n is anything but a directory, and is false for a nil node.
func (n *Node) IsFile() bool { return n != nil && n.Kind != unix.S_IFDIR }

// AddPlace notes that e has been a name of n.
func (n *Node) AddPlace(e *Entry) {
	if n == nil || e.Dir == nil {
		return
	}
	if n.IsDir() {
		n.Held = e.Dir.Held
	}
	if !slices.Contains(n.Places, e) {
		n.Places = append(n.Places, e)
	}
}

// NamesIn returns the names that lead to n on one side, but for the store's.
func (n *Node) NamesIn(pick side) (homes []*Entry) {
	for _, e := range n.Places {
		if pick(e) == n && e.InWorkspace() {
			homes = append(homes, e)
		}
	}
	return homes
}

// Exists reports whether n is to have a name.
func (n *Node) Exists() bool { return len(n.NamesIn(AsWanted)) > 0 }

// NamedAt reports whether the record at pos gave n a name.
func (n *Node) NamedAt(pos int64) bool {
	return slices.ContainsFunc(n.Places, func(e *Entry) bool { return e.At(pos) != n && e.At(pos+1) == n })
}
