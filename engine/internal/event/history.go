package event

import (
	"encoding/json"
	"slices"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/shield"
)

// A Label is what the journal keeps of an intent, beside the snapshot's command.
type Label struct {
	Action string      `json:"action"`
	Type   shield.Type `json:"type"`
	Prompt string      `json:"prompt,omitempty"`
}

// LabelOf returns the zero Label for a snapshot that was not announced.
func LabelOf(s cow.Snapshot) (label Label) {
	if s.Intent != "" {
		_ = json.Unmarshal([]byte(s.Intent), &label) // an adopted store may hold anything
	}
	return label
}

// SnapshotData is that of a TypeSnapshot entry.
type SnapshotData struct {
	ID       uint64    `json:"id"`
	Kind     string    `json:"kind"`
	Began    time.Time `json:"began"`
	Command  string    `json:"command"`
	Via      string    `json:"via,omitempty"`
	Action   string    `json:"action,omitempty"`
	Message  string    `json:"message,omitempty"`
	Target   uint64    `json:"target,omitempty"`
	Created  int       `json:"created,omitempty"`
	Modified int       `json:"modified,omitempty"`
	Deleted  int       `json:"deleted,omitempty"`
	Renamed  int       `json:"renamed,omitempty"`
	Records  int       `json:"records"`
	Start    int64     `json:"start"`
	End      int64     `json:"end"`
	Digest   string    `json:"digest"`
}

// Snapshot commits the audit chain to the records of a snapshot that has closed.
func Snapshot(s cow.Snapshot) audit.Event {
	return audit.Event{Type: TypeSnapshot, Session: s.Session, Data: SnapshotData{
		ID: s.ID, Kind: s.Kind.String(), Began: s.Time.UTC(), Target: s.Target, Action: LabelOf(s).Action,
		Command: shield.Redact(s.Command), Via: shield.Redact(s.Via), Message: shield.Redact(s.Message),
		Created: s.Created, Modified: s.Modified, Deleted: s.Deleted, Renamed: s.Renamed,
		Records: s.Records, Start: s.Start, End: s.End, Digest: s.Digest,
	}}
}

// resultData is what a rollback and an undo have in common.
type resultData struct {
	Force    bool   `json:"force,omitempty"`
	Restored int    `json:"restored"`
	Removed  int    `json:"removed"`
	Modified int    `json:"modified"`
	Problems int    `json:"problems,omitempty"`
	Error    string `json:"error,omitempty"`
}

func resultOf(forced bool, o cow.Outcome, failure error) resultData {
	return resultData{forced, o.Restored, o.Removed, o.Modified, len(o.Problems), fit.Error(failure)}
}

type rollbackData struct {
	ID     uint64   `json:"id"`
	Target uint64   `json:"target"`
	Paths  []string `json:"paths,omitempty"`
	resultData
}

// Rollback says what a rollback did.
func Rollback(r cow.Rollback, o cow.Outcome, failure error) audit.Event {
	return audit.Event{Type: "rollback", Data: rollbackData{o.ID, r.Target, fit.List(r.Paths), resultOf(r.Force, o, failure)}}
}

// partData is what an undo or a merge was kept to, and what was in its way.
type partData struct {
	Paths     []string `json:"paths,omitempty"`
	Hunks     []string `json:"hunks,omitempty"` // the files of which some edits were chosen
	FilesOnly bool     `json:"files_only,omitempty"`
	Conflicts int      `json:"conflicts,omitempty"`
	Marked    int      `json:"marked,omitempty"`
}

func partOf(paths []string, hunks []cow.Hunks, filesOnly bool, o cow.Outcome) partData {
	data := partData{Paths: fit.List(paths), FilesOnly: filesOnly, Conflicts: len(o.Conflicts), Marked: len(o.Marked)}
	for _, some := range fit.List(hunks) {
		data.Hunks = append(data.Hunks, some.Path)
	}
	return data
}

type undoData struct {
	ID        uint64   `json:"id"`
	Snapshots []uint64 `json:"snapshots"`
	Session   string   `json:"session,omitempty"`
	partData
	resultData
}

// Undo says what an undo did.
func Undo(u cow.Undo, o cow.Outcome, failure error) audit.Event {
	data := undoData{
		ID: o.ID, Session: u.Work.Session, partData: partOf(u.Paths, u.Hunks, u.FilesOnly, o), resultData: resultOf(u.Force, o, failure),
	}
	for _, snapshot := range fit.List(o.TakesBack) {
		data.Snapshots = append(data.Snapshots, snapshot.ID)
	}
	return audit.Event{Type: "undo", Session: u.Cause.Session, Data: data}
}

type outsideData struct {
	ID    uint64   `json:"id"`
	Paths []string `json:"paths"`
}

// Outside lists the first changes of a snapshot that were made beneath the mount.
func Outside(id uint64, changes []cow.Event) audit.Event {
	data := outsideData{ID: id}
	for _, change := range changes {
		if len(data.Paths) < fit.MaxListed && !slices.Contains(data.Paths, change.Path) {
			data.Paths = append(data.Paths, change.Path)
		}
	}
	return audit.Event{Type: "outside", Data: data}
}

// PruneData is that of a TypePrune entry.
type PruneData struct {
	From  uint64 `json:"from"`
	To    uint64 `json:"to"`
	Bytes int64  `json:"bytes"`
}

type droppedData struct {
	Paths     []string `json:"paths"`
	PreImages int      `json:"pre_images"`
	Bytes     int64    `json:"bytes,omitempty"`
	Reason    string   `json:"reason,omitempty"`
}

// Erasure says what is about to leave history.
func Erasure(x cow.Erasure) audit.Event {
	paths := fit.List(x.Paths)
	switch {
	case x.To != 0:
		return audit.Event{Type: TypePrune, Data: PruneData{x.From, x.To, x.Bytes}}
	case x.Evicted != 0:
		return audit.Event{Type: "evict", Data: droppedData{Paths: paths, PreImages: x.Evicted, Bytes: x.Bytes}}
	case x.Dropped != 0:
		return audit.Event{Type: "drop", Data: droppedData{paths, x.Dropped, x.Bytes, string(x.Reason)}}
	}
	return audit.Event{Type: "forget", Data: droppedData{Paths: paths, PreImages: x.Forgotten}}
}

// PressureNames are the words of the audit log and of the API for how full a store is.
var PressureNames = map[cow.Pressure]string{cow.Roomy: "roomy", cow.Tight: "tight", cow.Full: "full"}

type pressureData struct {
	Level   string `json:"level"`
	Size    int64  `json:"size"`
	MaxSize int64  `json:"max_size"`
}

// Pressure says that the store has become more or less full.
func Pressure(level cow.Pressure, size, maxSize int64) audit.Event {
	return audit.Event{Type: "store.pressure", Data: pressureData{PressureNames[level], size, maxSize}}
}

type integrityData struct {
	Count  int      `json:"count"`
	Faults []string `json:"faults"`
}

// Integrity lists the faults that a check has found.
func Integrity(faults []string) audit.Event {
	return audit.Event{Type: "integrity", Data: integrityData{len(faults), fit.List(faults)}}
}
