package rest

import (
	"context"
	"errors"
	"io"
	"net/http"

	"parallax/ipc"
)

// maxPatchBytes ends a page of patches early.
const maxPatchBytes = 8 << 20

type diffRequest struct {
	ID     id     `path:"id"`
	To     moment `query:"to" doc:"Compare the moments at which the two began. Without it, the answer is what the snapshot itself did."`
	Paths  []path `query:"path" doc:"Only these files and folders."`
	Offset uint64 `query:"offset" doc:"How many to pass over."`
	Limit  limit  `query:"limit"`
}

type difference struct {
	Path      path     `json:"path"`
	Effect    string   `json:"effect" enum:"created modified deleted renamed outside"`
	From      path     `json:"from,omitempty" doc:"Of a rename."`
	Directory bool     `json:"directory,omitempty"`
	Aspects   []string `json:"aspects,omitempty" doc:"What differs, of contents, type, mode, owner and xattrs."`
	Unknown   string   `json:"unknown,omitempty" doc:"Why there can be no patch."`
}

func differenceOf(d *ipc.Difference) difference {
	return difference{path(d.Path), d.Effect, path(d.From), d.Directory, d.Aspects, d.Unknown}
}

type patch struct {
	difference
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Patch   string `json:"patch,omitempty" doc:"In git's format. There is none if git would see no difference."`
	Exact   []byte `json:"patch_base64,omitempty" doc:"Its exact bytes, if they are not UTF-8."`
}

func patchOf(d *ipc.Difference) patch {
	text, exact := textOf(d.Patch)
	return patch{differenceOf(d), d.Added, d.Removed, d.Binary, text, exact}
}

type extent struct {
	Total uint64 `json:"total" doc:"On all pages."`
	Next  uint64 `json:"next,omitempty" doc:"Pass it as offset. The last page has none."`
}

type changePage struct {
	Changes []difference `json:"changes"`
	extent
}

type patchPage struct {
	Files []patch `json:"files"`
	extent
}

func (s *Server) changes(ctx context.Context, in diffRequest) (changePage, error) {
	page, of, err := s.compare(ctx, in, false)
	return changePage{convert(page, differenceOf), of}, err
}

func (s *Server) diff(ctx context.Context, in diffRequest) (patchPage, error) {
	page, of, err := s.compare(ctx, in, true)
	return patchPage{convert(page, patchOf), of}, err
}

// compare keeps one page of the differences, and counts the rest.
func (s *Server) compare(ctx context.Context, in diffRequest, patches bool) (page []*ipc.Difference, of extent, _ error) {
	call, err := s.engine.Diff(ctx, &ipc.DiffRequest{From: uint64(in.ID), To: uint64(in.To), Paths: convert(in.Paths, path.bytes), Patches: patches})
	for size := 0; err == nil; of.Total++ {
		var d *ipc.Difference
		d, err = call.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return page, of, nil
		case err != nil || of.Total < in.Offset || of.Next != 0:
		case len(page) == int(in.Limit.size()) || size > maxPatchBytes:
			of.Next = of.Total
		default:
			page, size = append(page, d), size+len(d.Patch)
		}
	}
	return nil, of, err
}

type fileRequest struct {
	ID   id   `path:"id"`
	Path path `query:"path,required"`
}

func (s *Server) file(ctx context.Context, in fileRequest) (stream, error) {
	call, err := s.engine.Cat(ctx, &ipc.CatRequest{Id: uint64(in.ID), Path: in.Path.bytes()})
	if err != nil {
		return nil, err
	}
	chunk, err := call.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return func(w http.ResponseWriter) {
		for w.Header().Set("Content-Disposition", "attachment"); err == nil; chunk, err = call.Recv() {
			if _, err := w.Write(chunk.Data); err != nil {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			panic(http.ErrAbortHandler) // or a part of the file would pass for the whole
		}
	}, nil
}
