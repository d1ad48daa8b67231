// Package audit owns the hash chain of a store: it appends entries, signs
// checkpoints, verifies the chain and reads it back. docs/audit.md specifies
// the formats.
//
// Three invariants give the order of every write:
//
//  1. A checkpoint names only bytes that are on disk, so no crash leaves a log
//     shorter than its checkpoint.
//  2. A new checkpoint descends from the one before it, or from an entry that
//     says why it does not. Verify reports such an entry, so signing again
//     never turns a broken log into a good one.
//  3. Only bytes beyond the checkpoint are ever removed, and only those of a
//     write that did not complete.
package audit

import (
	"encoding/json"
	"os"
	"time"
)

// FileName is the name of the log in Place.Store.
const FileName = "audit.jsonl"

// Place says where a chain and its evidence lie.
type Place struct {
	Store  *os.Root // holds audit.jsonl
	State  *os.Root // private to this store, outside the workspace: holds the signing key and the checkpoint
	Origin string   // the store's id; a checkpoint names it
}

// Event is something to record.
type Event struct {
	Type    string // ASCII letters, digits, '.', '_' and '-'
	Session string // may be empty
	Data    any    // marshals to a JSON object, or is nil
}

// Entry is a line of the log. For a line that does not parse, only Line and
// Raw are set.
type Entry struct {
	Seq           uint64
	Time          time.Time
	Type, Session string
	Data          json.RawMessage // nil if the event had none
	Prev, Hash    string
	Line          int    // counted from 1
	Raw           []byte // the line without its newline
}
