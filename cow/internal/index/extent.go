package index

import (
	"slices"

	"parallax/cow/internal/wire"
)

// An Extent says what an undo or a rollback took back, where its target or its session does not say it all.
type Extent struct {
	Whole, Part []uint64 // the snapshots of which it took back all that was left, or some of that
	Hunked      []string // the files of which it took back only some edits
}

// IsZero reports whether e names no snapshot.
func (e Extent) IsZero() bool { return len(e.Whole)+len(e.Part) == 0 }

// IDs returns all the snapshots that e names.
func (e Extent) IDs() []uint64 { return slices.Concat(e.Whole, e.Part) }

// Fields implements wire.Value.
func (e *Extent) Fields(c *wire.Codec) {
	wire.List(c, &e.Whole, wire.Uint)
	wire.List(c, &e.Part, wire.Uint)
	wire.List(c, &e.Hunked, wire.String)
}

// Message is e as the cause in the journal has it.
func (e Extent) Message() string {
	if e.IsZero() {
		return ""
	}
	return encode(&e)
}

func extentOf(message string) (e Extent) {
	if wire.Decode([]byte(message), &e) != nil {
		return Extent{}
	}
	return e
}
