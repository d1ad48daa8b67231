package engine

import (
	"context"
	"os"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/ipc"
)

func (s *server) Status(context.Context, *ipc.StatusRequest) (reply *ipc.StatusReply, err error) {
	err = s.use(func() error {
		store, err := s.history()
		if err != nil {
			return err
		}
		reply = &ipc.StatusReply{StoreId: s.folder.ID, Durability: string(s.config().Durability), LastSnapshot: store.LastID()}
		if d := s.daemon; d != nil {
			reply.Pid, reply.MountedAt, reply.AllowOther = int32(os.Getpid()), timestamppb.New(d.since), d.AllowOther
		}
		return nil
	})
	return reply, err
}

func (s *server) Unmount(context.Context, *ipc.UnmountRequest) (*ipc.UnmountReply, error) {
	if s.daemon == nil {
		return nil, failure(`"parallax mount" protects it`, "%s is not mounted", s.dir)
	}
	if err := s.daemon.unmount(); err != nil {
		return nil, err
	}
	<-s.daemon.closed
	return &ipc.UnmountReply{}, s.daemon.result
}
