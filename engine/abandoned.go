package engine

import (
	"context"
	"maps"
	"slices"

	"parallax/audit"
	"parallax/engine/internal/pipeline"
)

// endAbandoned records the end of the sessions that were open when a daemon died.
func (e *engine) endAbandoned() error {
	open := map[string]bool{}
	filter := audit.Filter{Types: []string{pipeline.EventSessionOpened, pipeline.EventSessionEnded}}
	err := audit.Read(context.Background(), e.auditPlace(), filter, false, func(entry audit.Entry) error {
		delete(open, entry.Session)
		if entry.Type == pipeline.EventSessionOpened {
			open[entry.Session] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	var events []audit.Event
	for _, name := range slices.Sorted(maps.Keys(open)) {
		events = append(events, pipeline.Abandoned(name))
	}
	return e.record(events...)
}
