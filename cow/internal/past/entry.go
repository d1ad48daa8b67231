package past

import "sort"

// An Entry is a name in a directory through time.
type Entry struct {
	Dir  *Node
	Base string

	Now, oldest, Want *Node
	Events            []Event        // newest first
	outsideEvents     []outsideEvent // in no order
}

// An Event is a change of what a name leads to. Its snapshot is 0 if no record explains it.
type Event struct {
	Pos           int64
	Snapshot      uint64
	Before, After *Node
}

// EventsFrom counts the events at or after pos.
func (e *Entry) EventsFrom(pos int64) int {
	return sort.Search(len(e.Events), func(i int) bool { return e.Events[i].Pos < pos })
}

// At returns what e led to just before the record at pos.
func (e *Entry) At(pos int64) *Node {
	if i := e.EventsFrom(pos); i > 0 {
		return e.Events[i-1].Before
	}
	return e.Now
}

// Occupants returns all that e has led to.
func (e *Entry) Occupants() (nodes []*Node) {
	if e.Now != nil {
		nodes = append(nodes, e.Now)
	}
	for _, event := range e.Events {
		if event.Before != nil {
			nodes = append(nodes, event.Before)
		}
	}
	return nodes
}

// InWorkspace is false for the names that the store gives to deleted files.
func (e *Entry) InWorkspace() bool { return e.Dir != nil && !e.Dir.Held }

// A side picks one of the things that a name has led to.
type side func(*Entry) *Node

// AsNow is the side of the present.
func AsNow(e *Entry) *Node { return e.Now }

func oldest(e *Entry) *Node { return e.oldest }

// AsWanted is the side that a planner aims at.
func AsWanted(e *Entry) *Node { return e.Want }
