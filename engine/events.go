package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/pipeline"
	"parallax/shield"
)

// The types of audit entry that the engine writes. docs/audit.md lists their data.
const (
	eventCreated   = "store.created"
	eventAdopted   = "store.adopted"
	eventRepaired  = "store.repaired"
	eventRecovered = "store.recovered"
	eventMount     = "mount"
	eventUnmount   = "unmount"
	eventSnapshot  = "snapshot"
	eventRollback  = "rollback"
)

// maxListed keeps an entry that lists paths well within the log's limit on a line.
const maxListed = 20

type storeData struct {
	Store  string `json:"store"`
	Former string `json:"former,omitempty"`
}

type repairedData struct {
	Files []string `json:"files"`
}

type recoveredData struct {
	Reversed uint64   `json:"reversed,omitempty"`
	Error    string   `json:"error,omitempty"`
	Doubtful int      `json:"doubtful,omitempty"`
	Paths    []string `json:"paths,omitempty"`
}

type mountData struct {
	Path       string `json:"path"`
	PID        int    `json:"pid"`
	UID        int    `json:"uid"`
	Durability string `json:"durability"`
	AllowOther bool   `json:"allow_other,omitempty"`
}

type unmountData struct {
	Reason string `json:"reason"`
}

type snapshotData struct {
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

type rollbackData struct {
	ID     uint64   `json:"id"`
	Target uint64   `json:"target"`
	Paths  []string `json:"paths,omitempty"`
	resultData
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

// record returns once the events are on the disk, under a checkpoint.
func (e *engine) record(events ...audit.Event) error {
	if len(events) == 0 {
		return nil
	}
	err := e.log.Append(events...)
	if err == nil {
		err = e.log.Checkpoint()
	}
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

func (e *engine) recordSnapshots(closed []cow.Snapshot) error {
	var events []audit.Event
	for _, s := range closed {
		if s.End <= e.recorded {
			continue // offered again, because only the checkpoint had failed
		}
		events = append(events, audit.Event{Type: eventSnapshot, Session: s.Session, Data: snapshotData{
			ID: s.ID, Kind: s.Kind.String(), Began: s.Time.UTC(), Target: s.Target, Action: pipeline.LabelOf(s).Action,
			Command: shield.Redact(s.Command), Via: shield.Redact(s.Via), Message: shield.Redact(s.Message),
			Created: s.Created, Modified: s.Modified, Deleted: s.Deleted, Renamed: s.Renamed,
			Records: s.Records, Start: s.Start, End: s.End, Digest: s.Digest,
		}})
	}
	if len(events) > 0 {
		if err := e.log.Append(events...); err != nil {
			return fmt.Errorf("write the audit log: %w", err)
		}
		e.recorded = closed[len(closed)-1].End
	}
	return e.log.Checkpoint()
}

// lastReported returns where in the journal the audit log has got to.
func (e *engine) lastReported() (int64, error) {
	entry, found, err := e.log.Last(eventSnapshot)
	if err != nil || !found {
		return 0, err
	}
	var data snapshotData
	_ = json.Unmarshal(entry.Data, &data) // if it was tampered with, a few snapshots are recorded twice
	return data.End, nil
}

func (e *engine) recordRecovery(r cow.Recovery) error {
	return e.record(audit.Event{Type: eventRecovered, Data: recoveredData{
		Reversed: r.Reversed, Error: errorText(r.Failure), Doubtful: len(r.Doubtful), Paths: first(r.Doubtful, maxListed),
	}})
}

func (e *engine) recordRollback(r cow.Rollback, o cow.Outcome, failure error) error {
	if r.Target == cow.Now {
		return nil
	}
	return e.record(audit.Event{Type: eventRollback, Data: rollbackData{o.ID, r.Target, first(r.Paths, maxListed), resultOf(r.Manner, o, failure)}})
}

func resultOf(m cow.Manner, o cow.Outcome, failure error) resultData {
	return resultData{m.Force, o.Restored, o.Removed, o.Modified, len(o.Problems), errorText(failure)}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
