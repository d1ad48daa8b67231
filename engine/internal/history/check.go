package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/event"
	"parallax/engine/internal/workspace"
)

// Check verifies the store, the audit chain, and that the two agree. It records the faults that it finds.
func Check(ctx context.Context, store *cow.Store, log *workspace.Log) (cow.Findings, error) {
	findings, err := store.Check()
	if err != nil {
		return findings, err
	}
	report, err := audit.Verify(log.Place())
	if err != nil {
		return findings, err
	}
	for _, b := range report.Breaks {
		findings.Faults = append(findings.Faults, fmt.Sprintf("the audit chain is broken at line %d: %s", b.Line, b.Reason))
	}
	c := comparison{journal: findings, lastID: store.Index.LastID, digests: map[uint64]string{}}
	err = log.Each(ctx, c.add, event.TypeCreated, event.TypeSnapshot, event.TypePrune, event.TypeLost)
	findings.Faults = append(findings.Faults, c.finish()...)
	if len(findings.Faults) > 0 {
		err = errors.Join(err, log.Record(event.Integrity(findings.Faults)))
	}
	return findings, err
}

// A comparison holds the snapshots that the journal has against those that the audit chain commits to.
type comparison struct {
	journal cow.Findings
	lastID  func() uint64 // of the store, which goes on meanwhile

	digests map[uint64]string // that the chain has
	pruned  uint64            // the last snapshot that it says is gone
	faults  []string
}

func (c *comparison) add(entry audit.Entry) {
	var data struct {
		event.SnapshotData
		event.PruneData
	}
	_ = json.Unmarshal(entry.Data, &data) // a line that is not ours breaks the chain
	switch {
	case entry.Type == event.TypeCreated:
		c.digests, c.pruned, c.faults = map[uint64]string{}, 0, nil
	case entry.Type == event.TypePrune || entry.Type == event.TypeLost:
		c.pruned = max(c.pruned, data.To)
	case data.ID < c.journal.First || data.ID > c.journal.Last && data.ID <= c.lastID(): // pruned, or made meanwhile
	default:
		if earlier, twice := c.digests[data.ID]; twice && earlier != data.Digest {
			c.fault("the journal has lost records of snapshot %d since it was audited", data.ID)
		}
		c.digests[data.ID] = data.Digest
	}
}

func (c *comparison) finish() []string {
	if c.journal.First > c.pruned+1 {
		c.fault("snapshots %d to %d are gone, and the audit log has no pruning of them", c.pruned+1, c.journal.First-1)
	}
	for _, snapshot := range c.journal.Snapshots {
		switch digest, audited := c.digests[snapshot.ID]; {
		case snapshot.ID > c.journal.Last:
		case !audited:
			c.fault("snapshot %d is not in the audit log", snapshot.ID)
		case digest != snapshot.Digest:
			c.fault("snapshot %d does not have the digest that the audit log has for it", snapshot.ID)
		}
		delete(c.digests, snapshot.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(c.digests)) {
		c.fault("snapshot %d is in the audit log, and not in the journal", id)
	}
	return c.faults
}

func (c *comparison) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}
