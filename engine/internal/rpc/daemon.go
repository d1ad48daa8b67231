package rpc

import (
	"context"
	"os"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/shielding"
	"parallax/ipc"
)

// daemonService says how the workspace is doing, and ends its mount.
type daemonService struct {
	*backend
	web     func(*ipc.WebRequest) (*ipc.WebReply, error)
	stopped chan struct{}
	result  error // of closing the workspace, once stopped is closed
}

func (s *daemonService) Status(_ context.Context, request *ipc.StatusRequest) (*ipc.StatusReply, error) {
	w := s.workspace
	reply := &ipc.StatusReply{StoreId: w.Dir.Folder.ID, Pressure: event.PressureNames[cow.Roomy]}
	return reply, w.Use(func() error {
		store, err := w.History()
		if err != nil && s.daemon != nil { // it had history open, so a part is gone, and there are no figures
			loss := ipc.AsError(err)
			reply.Broken, reply.Warnings = true, []string{fit.Text(loss.Message + "; " + loss.Hint)}
		} else if err != nil {
			return err
		} else if err := s.describeHistory(reply, store, request.Usage); err != nil {
			return err
		}
		reply.Durability = string(w.Settings.Current().Durability)
		if d := s.daemon; d != nil {
			reply.Pid, reply.MountedAt, reply.AllowOther, reply.Version = int32(os.Getpid()), timestamppb.New(d.Since), d.AllowOther, d.Version
			reply.Shield = d.Shielding.Status()
		} else {
			reply.Shield = shielding.Preview(w.Dir.Files())
		}
		return nil
	})
}

func (s *daemonService) describeHistory(reply *ipc.StatusReply, store *cow.Store, withUsage bool) error {
	w := s.workspace
	if err := store.CatchUp(); err != nil {
		return err
	}
	coverage, err := store.Baseline.Coverage()
	if err != nil {
		return err
	}
	reply.Baseline = describeBaseline(coverage)
	reply.FirstSnapshot, reply.LastSnapshot = store.Index.FirstID(), store.Index.LastID()
	reply.Size, reply.MaxSize, reply.Pressure = store.Size(), w.Settings.Current().MaxSize, event.PressureNames[store.GC.Pressure()]
	if s.daemon != nil {
		if !w.Log.Exists() {
			reply.Warnings = []string{"the audit log was removed beneath the mount, and new entries are lost with it; unmount and mount again to begin another"}
		}
		reply.Warnings = append(reply.Warnings, s.daemon.Mount.Warnings()...)
		reply.Unwatched = fit.Error(store.Unwatched())
	}
	reply.Warnings = append(reply.Warnings, w.RoomWarnings()...)
	if !withUsage && store.GC.Pressure() == cow.Roomy {
		return nil
	}
	usage, err := store.GC.Usage()
	for _, u := range fit.List(usage) {
		reply.Usage = append(reply.Usage, &ipc.Usage{Path: []byte(u.Path), Size: u.Size, Regenerable: u.Regenerable})
	}
	return err
}

func describeBaseline(c cow.Coverage) *ipc.Baseline {
	if !c.Exists {
		return nil
	}
	listed := fit.List(c.Exceptions)
	b := &ipc.Baseline{Files: c.Files, Bytes: c.Bytes, Pending: c.Pending, Size: c.Size, More: int64(len(c.Exceptions) - len(listed))}
	for _, e := range listed {
		b.Uncovered = append(b.Uncovered, &ipc.Uncovered{Path: []byte(e.Path), Reason: e.Why.String(), Size: e.Size})
	}
	return b
}

func (s *daemonService) Unmount(ctx context.Context, _ *ipc.UnmountRequest) (*ipc.UnmountReply, error) {
	if s.daemon == nil {
		return nil, apierror.Failure(`"parallax mount" protects it`, "%s is not mounted", s.workspace.Dir.Path())
	}
	if err := s.unmountBranches(ctx); err != nil {
		return nil, err
	}
	if err := s.daemon.Mount.Unmount(); err != nil {
		return nil, err
	}
	<-s.stopped
	return &ipc.UnmountReply{}, s.result
}

func (s *daemonService) Web(_ context.Context, request *ipc.WebRequest) (*ipc.WebReply, error) {
	if s.daemon == nil {
		return nil, apierror.Failure(`"parallax mount" starts the daemon that serves them`, "%s is not mounted, so it has no page and no REST API", s.workspace.Dir.Path())
	}
	return s.web(request)
}
