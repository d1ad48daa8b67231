package engine

import (
	"log/slog"
	"slices"

	"parallax/audit"
	"parallax/cow"
)

// The types of audit entry about what becomes of history.
const (
	eventUndo      = "undo"
	eventOutside   = "outside"
	eventPrune     = "prune"
	eventEvict     = "evict"
	eventDrop      = "drop"
	eventForget    = "forget"
	eventPressure  = "store.pressure"
	eventIntegrity = "integrity"
)

type undoData struct {
	ID        uint64   `json:"id"`
	Snapshots []uint64 `json:"snapshots"`
	Session   string   `json:"session,omitempty"`
	Conflicts int      `json:"conflicts,omitempty"`
	resultData
}

type outsideData struct {
	ID    uint64   `json:"id"`
	Paths []string `json:"paths"`
}

type pruneData struct {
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

type pressureData struct {
	Level   string `json:"level"`
	Size    int64  `json:"size"`
	MaxSize int64  `json:"max_size"`
}

type integrityData struct {
	Count  int      `json:"count"`
	Faults []string `json:"faults"`
}

func (e *engine) recordUndo(u cow.Undo, o cow.Outcome, failure error) error {
	data := undoData{ID: o.ID, Session: u.Session, Conflicts: len(o.Conflicts), resultData: resultOf(u.Manner, o, failure)}
	for _, snapshot := range first(o.TakesBack, maxListed) {
		data.Snapshots = append(data.Snapshots, snapshot.ID)
	}
	return e.record(audit.Event{Type: eventUndo, Session: u.Cause.Session, Data: data})
}

func (e *engine) recordOutside(id uint64, events []cow.Event) error {
	data := outsideData{ID: id}
	for _, event := range events {
		if len(data.Paths) < maxListed && !slices.Contains(data.Paths, event.Path) {
			data.Paths = append(data.Paths, event.Path)
		}
	}
	return e.record(audit.Event{Type: eventOutside, Data: data})
}

func (e *engine) recordErasure(x cow.Erasure) error {
	paths := first(x.Paths, maxListed)
	switch {
	case x.To != 0:
		return e.record(audit.Event{Type: eventPrune, Data: pruneData{x.From, x.To, x.Bytes}})
	case x.Evicted != 0:
		return e.record(audit.Event{Type: eventEvict, Data: droppedData{Paths: paths, PreImages: x.Evicted, Bytes: x.Bytes}})
	case x.Dropped != 0:
		return e.record(audit.Event{Type: eventDrop, Data: droppedData{paths, x.Dropped, x.Bytes, string(x.Reason)}})
	}
	return e.record(audit.Event{Type: eventForget, Data: droppedData{Paths: paths, PreImages: x.Forgotten}})
}

var pressureNames = map[cow.Pressure]string{cow.Roomy: "roomy", cow.Tight: "tight", cow.Full: "full"}

func (e *engine) recordPressure(level cow.Pressure) {
	data := pressureData{pressureNames[level], e.store.Size(), e.config().MaxSize}
	switch level {
	case cow.Full:
		slog.Error("a change was refused, as the disk is full; " + e.wayOut(freeSomeSpace))
	case cow.Tight:
		slog.Warn(`history is near its size target, or over it; see "parallax status"`, "size", data.Size, "target", data.MaxSize)
	}
	if err := e.record(audit.Event{Type: eventPressure, Data: data}); err != nil {
		slog.Error("cannot record how full the store is", "cause", err)
	}
}
