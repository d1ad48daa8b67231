package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"parallax/audit"
	"parallax/cow"
	"parallax/ipc"
)

func (s *server) Collect(_ context.Context, request *ipc.CollectRequest) (reply *ipc.CollectReply, err error) {
	s.makeRoomForGC(request.Force && !request.DryRun)
	err = s.withHistory(func(store *cow.Store) error {
		policy := s.policy()
		if request.MaxSize != nil {
			policy.MaxSize = *request.MaxSize
		}
		if request.MaxSnapshots != nil {
			policy.MaxSnapshots = int(*request.MaxSnapshots)
		}
		c, err := store.Collect(policy, cow.Request{Force: request.Force, DryRun: request.DryRun})
		reply = collectReply(c, policy, store.LastID())
		return err
	})
	return reply, err
}

func (s *server) Drop(_ context.Context, request *ipc.DropRequest) (reply *ipc.CollectReply, err error) {
	s.makeRoomForGC(!request.DryRun)
	drop := cow.Drop{Snapshots: request.Snapshots, DryRun: request.DryRun}
	for _, path := range request.Paths {
		drop.Paths = append(drop.Paths, string(path))
	}
	err = s.withHistory(func(store *cow.Store) error {
		c, err := store.Drop(drop)
		reply = collectReply(c, s.policy(), store.LastID())
		return err
	})
	return reply, err
}

// makeRoomForGC spends the last of the reserve only on a run that frees more.
func (s *server) makeRoomForGC(frees bool) {
	_ = s.use(func() error { // the call that follows meets the same error
		if frees {
			s.folder.MakeRoomForGC()
		}
		return nil
	})
}

func collectReply(c cow.Collected, policy cow.Policy, lastID uint64) *ipc.CollectReply {
	reply := &ipc.CollectReply{
		Pruned: int64(c.Pruned), First: c.First, Evicted: int64(c.Evicted), Dropped: int64(c.Dropped), Packed: int64(c.Packed), Before: c.Before, After: c.After,
		OverLimit: policy.MaxSize > 0 && c.After > policy.MaxSize || policy.MaxSnapshots > 0 && lastID+1-c.First > uint64(policy.MaxSnapshots),
	}
	for _, loss := range c.Gone {
		reply.Gone = append(reply.Gone, &ipc.Gone{Path: []byte(loss.Path), Reason: string(loss.Reason), Files: int64(loss.Files), Size: loss.Size})
	}
	return reply
}

func (s *server) Forget(_ context.Context, request *ipc.ForgetRequest) (*ipc.ForgetReply, error) {
	reply := &ipc.ForgetReply{}
	return reply, s.withHistory(func(store *cow.Store) error {
		return s.daemon.flushed(func() error {
			erased, err := store.Forget(string(request.Path))
			reply.Erased = int64(erased)
			return err
		})
	})
}

func (s *server) Check(ctx context.Context, _ *ipc.CheckRequest) (reply *ipc.CheckReply, err error) {
	err = s.withHistory(func(store *cow.Store) error {
		findings, err := store.Check()
		if err != nil {
			return err
		}
		report, err := audit.Verify(s.auditPlace())
		if err != nil {
			return err
		}
		for _, b := range report.Breaks {
			findings.Faults = append(findings.Faults, fmt.Sprintf("the audit chain is broken at line %d: %s", b.Line, b.Reason))
		}
		disagreements, err := s.compareWithAudit(ctx, findings)
		reply = &ipc.CheckReply{Snapshots: int64(len(findings.Snapshots)), PreImages: int64(findings.PreImages)}
		for _, fault := range append(findings.Faults, disagreements...) {
			reply.Faults = append(reply.Faults, text(fault))
		}
		for _, mended := range findings.Mended {
			reply.Mended = append(reply.Mended, text(mended))
		}
		if len(reply.Faults) > 0 {
			err = errors.Join(err, s.record(audit.Event{Type: eventIntegrity, Data: integrityData{len(reply.Faults), first(reply.Faults, maxListed)}}))
		}
		return err
	})
	return reply, err
}

// compareWithAudit holds the snapshots that the journal has against those that the chain commits to.
func (e *engine) compareWithAudit(ctx context.Context, findings cow.Findings) (faults []string, err error) {
	digests, pruned := map[uint64]string{}, uint64(0)
	filter := audit.Filter{Types: []string{eventCreated, eventSnapshot, eventPrune, eventLost}}
	err = audit.Read(ctx, e.auditPlace(), filter, false, func(entry audit.Entry) error {
		var data struct {
			snapshotData
			pruneData
		}
		_ = json.Unmarshal(entry.Data, &data) // a line that is not ours breaks the chain
		switch {
		case entry.Type == eventCreated:
			digests, pruned, faults = map[uint64]string{}, 0, nil
		case entry.Type == eventPrune || entry.Type == eventLost:
			pruned = max(pruned, data.To)
		case data.ID < findings.First || data.ID > findings.Last && data.ID <= e.store.LastID(): // pruned, or made meanwhile
		default:
			if earlier, twice := digests[data.ID]; twice && earlier != data.Digest {
				faults = append(faults, fmt.Sprintf("the journal has lost records of snapshot %d since it was audited", data.ID))
			}
			digests[data.ID] = data.Digest
		}
		return nil
	})
	if findings.First > pruned+1 {
		faults = append(faults, fmt.Sprintf("snapshots %d to %d are gone, and the audit log has no pruning of them", pruned+1, findings.First-1))
	}
	for _, snapshot := range findings.Snapshots {
		switch digest, audited := digests[snapshot.ID]; {
		case snapshot.ID > findings.Last:
		case !audited:
			faults = append(faults, fmt.Sprintf("snapshot %d is not in the audit log", snapshot.ID))
		case digest != snapshot.Digest:
			faults = append(faults, fmt.Sprintf("snapshot %d does not have the digest that the audit log has for it", snapshot.ID))
		}
		delete(digests, snapshot.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(digests)) {
		faults = append(faults, fmt.Sprintf("snapshot %d is in the audit log, and not in the journal", id))
	}
	return faults, err
}
