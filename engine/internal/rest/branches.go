package rest

import (
	"cmp"
	"context"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type branchList struct {
	Branches []apijson.Branch `json:"branches"`
}

func (s *Server) branches(ctx context.Context, _ empty) (branchList, error) {
	reply, err := s.engine.ListBranches(ctx, &ipc.ListBranchesRequest{})
	return branchList{apijson.List(reply.GetBranches(), apijson.BranchOf)}, err
}

type oneBranch struct {
	Name string `path:"name" json:"-" doc:"A slash in it is written %2F."`
}

type mergeRequest struct {
	oneBranch
	parts
	restoreOptions
}

func (s *Server) merge(ctx context.Context, in mergeRequest) (apijson.Outcome, error) {
	plan, err := in.plan()
	if err = cmp.Or(err, in.check()); err != nil {
		return apijson.Outcome{}, err
	}
	request := &ipc.MergeRequest{
		Name: in.Name, Pathspecs: in.pathspecs(), Hunks: apijson.List(in.Hunks, apijson.Hunks.Message),
		DryRun: in.DryRun, Force: in.Force, Markers: in.Merge, FilesOnly: in.FilesOnly, Expect: plan,
	}
	return awaitOutcome(request, ipc.Messages(s.engine.Merge(ctx, request)), apijson.MergeOutcome)
}

type dropRequest struct {
	oneBranch
	Erase bool `json:"erase,omitempty" doc:"Remove it for good."`
}

func (s *Server) dropBranch(ctx context.Context, in dropRequest) (apijson.Branch, error) {
	return branchOf(s.engine.DropBranch(ctx, &ipc.DropBranchRequest{Name: in.Name, Erase: in.Erase}))
}

func (s *Server) restoreBranch(ctx context.Context, in oneBranch) (apijson.Branch, error) {
	return branchOf(s.engine.RestoreBranch(ctx, &ipc.RestoreBranchRequest{Name: in.Name}))
}

func branchOf(m *ipc.Branch, err error) (apijson.Branch, error) {
	if err != nil {
		return apijson.Branch{}, err
	}
	return apijson.BranchOf(m), nil
}
