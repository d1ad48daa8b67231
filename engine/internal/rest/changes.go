package rest

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type listOptions struct {
	scope
	Search apijson.Path `query:"search" doc:"Only paths with this text in them, in any letter case. The path itself comes first, and then those that have it in their last name."`
	Reuse  string       `query:"reuse" doc:"Any word. Requests with the same word, snapshots and paths share one comparison, which is kept for a few minutes."`
	window
}

type changesRequest struct {
	subject
	listOptions
}

type changesOfOneRequest struct {
	oneSnapshot
	listOptions
}

type changePage struct {
	Changes []apijson.Difference `json:"changes"`
	Folded  int64                `json:"folded,omitempty" doc:"How many files of the whole comparison lie in folded folders. A search does not look into them."`
	paging
}

func (s *Server) changes(ctx context.Context, in changesRequest) (changePage, error) {
	return s.listChanges(ctx, in.comparison(), in.listOptions)
}

func (s *Server) changesOfOne(ctx context.Context, in changesOfOneRequest) (changePage, error) {
	return s.listChanges(ctx, in.comparison(), in.listOptions)
}

func (s *Server) listChanges(ctx context.Context, request *ipc.DiffRequest, o listOptions) (reply changePage, _ error) {
	all, err := s.listings.get(ctx, s.engine, o.narrow(request), o.Reuse)
	for _, d := range all {
		if d.Fold != nil {
			reply.Folded += d.Fold.Files
		}
	}
	page, p := cut(search(all, string(o.Search)), o.window)
	reply.Changes, reply.paging = apijson.List(page, func(d *apijson.Difference) apijson.Difference { return *d }), p
	return reply, err
}

// search returns the best matches first, and otherwise keeps the order.
func search(all []*apijson.Difference, text string) []*apijson.Difference {
	if text == "" {
		return all
	}
	lower := strings.ToLower(text)
	has := func(name string) bool { return strings.Contains(strings.ToLower(name), lower) }
	var exact, byName, byPath []*apijson.Difference
	for _, d := range all {
		switch name := string(d.Path); {
		case name == text:
			exact = append(exact, d)
		case has(path.Base(name)):
			byName = append(byName, d)
		case has(name) || has(string(d.From)):
			byPath = append(byPath, d)
		}
	}
	return slices.Concat(exact, byName, byPath)
}

// maxPatchBytes ends a page of patches early.
const maxPatchBytes = 8 << 20

type patchOptions struct {
	scope
	Context *uint64 `query:"context" doc:"How many unchanged lines to give around an edit. By default, 3."`
	WithGit bool    `query:"with_git" doc:"Also give patches for what is in .git."`
	window
}

type diffRequest struct {
	subject
	patchOptions
}

type diffOfOneRequest struct {
	oneSnapshot
	patchOptions
}

type patchPage struct {
	Files []apijson.Patch `json:"files"`
	paging
}

func (s *Server) diff(ctx context.Context, in diffRequest) (patchPage, error) {
	return s.listPatches(ctx, in.comparison(), in.patchOptions)
}

func (s *Server) diffOfOne(ctx context.Context, in diffOfOneRequest) (patchPage, error) {
	return s.listPatches(ctx, in.comparison(), in.patchOptions)
}

// listPatches keeps one page of the patches, and counts the rest.
func (s *Server) listPatches(ctx context.Context, request *ipc.DiffRequest, o patchOptions) (patchPage, error) {
	request.Patches, request.WithGit = true, o.WithGit
	if o.Context != nil {
		request.Context = new(uint32(min(*o.Context, math.MaxInt32)))
	}
	page, size := patchPage{Files: []apijson.Patch{}}, 0
	for d, err := range ipc.Messages(s.engine.Diff(ctx, o.narrow(request))) {
		switch {
		case err != nil:
			return page, err
		case page.Total < o.Offset || page.Next != 0: // it is on another page
		case len(page.Files) == int(o.Limit.size()) || size > maxPatchBytes:
			page.Next = page.Total
		default:
			page.Files, size = append(page.Files, apijson.PatchOf(d)), size+len(d.Patch)
		}
		page.Total++
	}
	return page, nil
}
