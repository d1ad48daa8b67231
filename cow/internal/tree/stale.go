package tree

// Stale lists what has changed behind the backs of those above the store.
type Stale struct {
	// Names and Inodes are what caches must drop.
	Names  map[Name]bool
	Inodes map[*Inode]bool
	// Events are what watchers should hear, a directory before what is in it.
	Events []Event
}

// An Event is what became of a name. Its inodes come without references.
type Event struct {
	Name Name
	Path string

	Removed uint32 // the type of what has left, if anything has
	Deleted *Inode // that, if it is known and has no other name
	Is      *Inode // what is there now, if anything is
	Created bool   // it was not there before
}

// NewStale returns an empty list.
func NewStale() Stale { return Stale{Names: map[Name]bool{}, Inodes: map[*Inode]bool{}} }

// AddName does nothing to a nil list.
func (s *Stale) AddName(name Name) {
	if s != nil {
		s.Names[name] = true
	}
}

// AddInode does nothing to a nil list.
func (s *Stale) AddInode(n *Inode) {
	if s != nil {
		s.Inodes[n] = true
	}
}
