package rpc

import (
	"context"

	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/ipc"
)

// storeService erases history, and checks what is left.
type storeService struct{ *backend }

func (s *storeService) Collect(_ context.Context, request *ipc.CollectRequest) (reply *ipc.CollectReply, err error) {
	s.makeRoomForGC(request.Force && !request.DryRun)
	err = s.workspace.UseHistory(func(store *cow.Store) error {
		policy := s.workspace.Settings.Retention()
		if request.MaxSize != nil {
			policy.MaxSize = *request.MaxSize
		}
		if request.MaxSnapshots != nil {
			policy.MaxSnapshots = int(*request.MaxSnapshots)
		}
		c, err := store.Collect(policy, cow.Request{Force: request.Force, DryRun: request.DryRun})
		reply = collectReply(c, policy, store.Index.LastID())
		return err
	})
	return reply, err
}

func (s *storeService) Drop(_ context.Context, request *ipc.DropRequest) (reply *ipc.CollectReply, err error) {
	s.makeRoomForGC(!request.DryRun)
	drop := cow.Drop{Snapshots: request.Snapshots, Paths: strs(request.Paths), DryRun: request.DryRun}
	err = s.workspace.UseHistory(func(store *cow.Store) error {
		c, err := store.GC.Drop(drop)
		reply = collectReply(c, s.workspace.Settings.Retention(), store.Index.LastID())
		return err
	})
	return reply, err
}

// makeRoomForGC spends the last of the reserve only on a run that frees more.
func (s *storeService) makeRoomForGC(frees bool) {
	_ = s.workspace.Use(func() error { // the call that follows meets the same error
		if frees {
			s.workspace.Dir.Folder.MakeRoomForGC()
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

func (s *storeService) Forget(_ context.Context, request *ipc.ForgetRequest) (*ipc.ForgetReply, error) {
	reply := &ipc.ForgetReply{}
	return reply, s.workspace.UseHistory(func(store *cow.Store) error {
		return s.mount().Flushed(func() error {
			erased, err := store.GC.Forget(string(request.Path))
			reply.Erased = int64(erased)
			return err
		})
	})
}

func (s *storeService) Check(ctx context.Context, _ *ipc.CheckRequest) (reply *ipc.CheckReply, err error) {
	err = s.workspace.UseHistory(func(store *cow.Store) error {
		findings, err := history.Check(ctx, store, s.workspace.Log)
		reply = &ipc.CheckReply{
			Snapshots: int64(len(findings.Snapshots)), PreImages: int64(findings.PreImages), Faults: texts(findings.Faults), Mended: texts(findings.Mended),
		}
		return err
	})
	return reply, err
}

func texts(raw []string) (valid []string) {
	for _, s := range raw {
		valid = append(valid, fit.Text(s))
	}
	return valid
}
