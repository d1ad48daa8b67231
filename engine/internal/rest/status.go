package rest

import (
	"context"
	"slices"
	"time"

	"parallax/ipc"
)

type statusRequest struct {
	Usage bool `query:"usage" doc:"List what uses the room, even if there is plenty."`
}

type status struct {
	Workspace     path         `json:"workspace"`
	Broken        bool         `json:"broken,omitempty" doc:"A part of the store is gone, and changes are refused."`
	PID           int32        `json:"pid"`
	Version       string       `json:"version" doc:"Of the daemon."`
	MountedAt     time.Time    `json:"mounted_at"`
	AllowOther    bool         `json:"allow_other"`
	Store         string       `json:"store"`
	Durability    string       `json:"durability"`
	LastSnapshot  uint64       `json:"last_snapshot"`
	FirstSnapshot uint64       `json:"first_snapshot"`
	Size          int64        `json:"size" doc:"Of history, in bytes."`
	MaxSize       int64        `json:"max_size" doc:"0 is no limit."`
	Pressure      string       `json:"pressure" enum:"roomy tight full"`
	Usage         []usage      `json:"usage,omitempty"`
	Shield        shieldStatus `json:"shield"`
	Warnings      []string     `json:"warnings"`
}

type usage struct {
	Path        path  `json:"path"`
	Size        int64 `json:"size"`
	Regenerable bool  `json:"regenerable,omitempty"`
}

type shieldStatus struct {
	Preset     string `json:"preset"`
	Tier2      bool   `json:"tier2"`
	Model      string `json:"model,omitempty"`
	Classifier string `json:"classifier,omitempty" enum:"starting up down" doc:"Absent if it is off."`
	Guarding   bool   `json:"guarding" doc:"The mount refuses changes to some paths."`
	Waiting    int32  `json:"waiting" doc:"Requests for approval."`
	Intents    int64  `json:"intents" doc:"Proposed since the mount."`
}

func (s *Server) status(ctx context.Context, in statusRequest) (status, error) {
	r, err := s.engine.Status(ctx, &ipc.StatusRequest{Usage: in.Usage})
	if err != nil {
		return status{}, err
	}
	shield := r.Shield
	warnings := append([]string{}, slices.Concat(r.Warnings, shield.GetProblems())...)
	if r.Unwatched != "" {
		warnings = append(warnings, "a change beneath the mount may not show through it: "+r.Unwatched)
	}
	return status{
		path(s.options.Workspace()), r.Broken, r.Pid, r.Version, r.MountedAt.AsTime(), r.AllowOther, r.StoreId, r.Durability, r.LastSnapshot, r.FirstSnapshot,
		r.Size, r.MaxSize, r.Pressure, convert(r.Usage, func(u *ipc.Usage) usage { return usage{path(u.Path), u.Size, u.Regenerable} }),
		shieldStatus{shield.GetPreset(), shield.GetEvaluator() != "", shield.GetEvaluator(), shield.GetClassifier(), shield.GetGuarding(), shield.GetWaiting(), shield.GetIntents()},
		warnings,
	}, nil
}
