// Package event defines the audit entries about a workspace and its history, and those that
// more than one package reads or writes. docs/audit.md lists their data.
package event

import (
	"os"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
)

// The types of entry that the engine reads back.
const (
	TypeCreated       = "store.created"
	TypeLost          = "store.lost"
	TypeSnapshot      = "snapshot"
	TypePrune         = "prune"
	TypeSessionOpened = "session.opened"
	TypeSessionEnded  = "session.ended"
)

type storeData struct {
	Store  string `json:"store"`
	Former string `json:"former,omitempty"`
}

// Created is the first entry of a new store.
func Created(id string) audit.Event {
	return audit.Event{Type: TypeCreated, Data: storeData{Store: id}}
}

// Adopted says that a store has been given a new id.
func Adopted(id, former string) audit.Event {
	return audit.Event{Type: "store.adopted", Data: storeData{id, former}}
}

type repairedData struct {
	Files []string `json:"files"`
}

// StoreRepaired lists the files of the store that were put back.
func StoreRepaired(files ...string) audit.Event {
	return audit.Event{Type: "store.repaired", Data: repairedData{files}}
}

// StateRepaired lists the files of the state directory that were written again.
func StateRepaired(files ...string) audit.Event {
	return audit.Event{Type: "state.repaired", Data: repairedData{files}}
}

type recoveredData struct {
	Reversed uint64   `json:"reversed,omitempty"`
	Error    string   `json:"error,omitempty"`
	Doubtful int      `json:"doubtful,omitempty"`
	Paths    []string `json:"paths,omitempty"`
}

// Recovered says what was done after a crash.
func Recovered(r cow.Recovery) audit.Event {
	return audit.Event{Type: "store.recovered", Data: recoveredData{r.Reversed, fit.Error(r.Failure), len(r.Doubtful), fit.List(r.Doubtful)}}
}

type lostData struct {
	Part string `json:"part"`
	To   uint64 `json:"to,omitempty"` // the last snapshot of a journal that has been replaced
}

// Lost says that a part of the store was removed. If the journal is replaced, last is its last snapshot.
func Lost(part string, last uint64) audit.Event {
	return audit.Event{Type: TypeLost, Data: lostData{part, last}}
}

type mountData struct {
	Path       string `json:"path"`
	PID        int    `json:"pid"`
	UID        int    `json:"uid"`
	Durability string `json:"durability"`
	AllowOther bool   `json:"allow_other,omitempty"`
}

// Mounted says that this process has mounted the workspace.
func Mounted(path, durability string, allowOther bool) audit.Event {
	return audit.Event{Type: "mount", Data: mountData{path, os.Getpid(), os.Geteuid(), durability, allowOther}}
}

type reasonData struct {
	Reason string `json:"reason"`
}

// Unmounted is a daemon's last entry.
func Unmounted(reason string) audit.Event {
	return audit.Event{Type: "unmount", Data: reasonData{reason}}
}

type movedData struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Moved says that a parent of the workspace was renamed.
func Moved(from, to string) audit.Event { return audit.Event{Type: "moved", Data: movedData{from, to}} }

type openedData struct {
	Agent string `json:"agent,omitempty"`
	OTR   bool   `json:"otr,omitempty"`
}

// SessionOpened is written for every session, even one that is off the record.
func SessionOpened(session, agent string, offRecord bool) audit.Event {
	return audit.Event{Type: TypeSessionOpened, Session: session, Data: openedData{agent, offRecord}}
}

// SessionEnded is written for every session too.
func SessionEnded(session, reason string) audit.Event {
	return audit.Event{Type: TypeSessionEnded, Session: session, Data: reasonData{reason}}
}
