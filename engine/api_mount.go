package engine

import (
	"context"
	"os"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/ipc"
)

func (s *server) Status(_ context.Context, request *ipc.StatusRequest) (reply *ipc.StatusReply, err error) {
	err = s.withHistory(func(store *cow.Store) error {
		reply = &ipc.StatusReply{
			StoreId: s.folder.ID, Durability: string(s.config().Durability), LastSnapshot: store.LastID(),
			FirstSnapshot: store.FirstID(), Size: store.Size(), MaxSize: s.config().MaxSize, Pressure: pressureNames[store.Pressure()],
		}
		if d := s.daemon; d != nil {
			s.describeDaemon(reply)
			reply.Warnings = append(reply.Warnings, s.auditWarnings()...)
			reply.Warnings = append(reply.Warnings, d.beneath.Warnings()...)
			reply.Unwatched = text(errorText(store.Unwatched()))
		}
		reply.Warnings = append(reply.Warnings, s.roomWarnings()...)
		if reply.Shield, err = s.shieldStatus(); err != nil {
			return err
		}
		if !request.Usage && store.Pressure() == cow.Roomy {
			return nil
		}
		usage, err := store.Usage()
		for _, u := range first(usage, maxListed) {
			reply.Usage = append(reply.Usage, &ipc.Usage{Path: []byte(u.Path), Size: u.Size, Regenerable: u.Regenerable})
		}
		return err
	})
	if s.daemon != nil && isGone(err) {
		return s.statusOfLoss(err)
	}
	return reply, err
}

func (s *server) describeDaemon(reply *ipc.StatusReply) {
	d := s.daemon
	reply.Pid, reply.MountedAt, reply.AllowOther, reply.Version = int32(os.Getpid()), timestamppb.New(d.since), d.AllowOther, Version()
}

// statusOfLoss gives no figures of a history that cannot be read.
func (s *server) statusOfLoss(loss error) (reply *ipc.StatusReply, err error) {
	e := ipc.AsError(loss)
	reply = &ipc.StatusReply{
		StoreId: s.folder.ID, Durability: string(s.config().Durability), Pressure: pressureNames[cow.Roomy],
		Broken: true, Warnings: []string{text(e.Message + "; " + e.Hint)},
	}
	s.describeDaemon(reply)
	return reply, s.use(func() (err error) {
		reply.Shield, err = s.shieldStatus()
		return err
	})
}

func (s *server) Unmount(context.Context, *ipc.UnmountRequest) (*ipc.UnmountReply, error) {
	if s.daemon == nil {
		return nil, failure(`"parallax mount" protects it`, "%s is not mounted", s.path())
	}
	if err := s.daemon.unmount(); err != nil {
		return nil, err
	}
	<-s.daemon.closed
	return &ipc.UnmountReply{}, s.daemon.result
}
