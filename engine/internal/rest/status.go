package rest

import (
	"context"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type statusRequest struct {
	Usage bool `query:"usage" doc:"List what uses the room, even if there is plenty."`
}

func (s *Server) status(ctx context.Context, in statusRequest) (apijson.Status, error) {
	reply, err := s.engine.Status(ctx, &ipc.StatusRequest{Usage: in.Usage})
	if err != nil {
		return apijson.Status{}, err
	}
	return apijson.StatusOf(s.options.Workspace(), reply), nil
}
