package rpc

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/history"
	"parallax/engine/internal/patch"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

func strs(paths [][]byte) (list []string) {
	for _, path := range paths {
		list = append(list, string(path))
	}
	return list
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// selectionOf takes the fields by which Diff and Undo name some snapshots.
func (b *backend) selectionOf(first, last uint64, since *timestamppb.Timestamp, name string) (cow.Selection, error) {
	session, err := history.SessionNamed(b.workspace, name)
	return cow.Selection{First: first, Last: cmp.Or(last, first), Since: timeOf(since), Session: session}, err
}

func (s *historyService) comparisonOf(request *ipc.DiffRequest) (c cow.Comparison, err error) {
	c = cow.Comparison{Paths: strs(request.Pathspecs), Fold: request.Fold, MarkIgnored: request.MarkIgnored}
	if request.Branch != "" {
		if cmp.Or(request.From, request.Last, request.To) != 0 || request.Since != nil || request.Session != "" {
			return c, apierror.New(codes.InvalidArgument, "give one of the two", "the request names both a branch and snapshots")
		}
		branch, err := s.flushedBranch(func(store *cow.Store) (cow.Branch, error) { return store.Branches.Named(request.Branch) })
		c.Branch = &branch
		return c, err
	} else if request.To != 0 {
		c.From, c.To, c.Since = request.From, request.To, timeOf(request.Since)
		return c, nil
	}
	c.Work, err = s.selectionOf(request.From, request.Last, request.Since, request.Session)
	if err == nil && c.Work.IsZero() {
		err = apierror.New(codes.InvalidArgument, "give a snapshot, a range, a time or a session", "the request names nothing to compare")
	}
	return c, err
}

func (s *historyService) Diff(request *ipc.DiffRequest, stream grpc.ServerStreamingServer[ipc.Difference]) error {
	caller, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	if caller != nil && request.Branch != "" {
		return s.deny(stream.Context(), caller, "only the owner may look at a branch")
	}
	comparison, err := s.comparisonOf(request)
	if err == nil {
		err = history.CheckWork(stream.Context(), s.workspace, comparison.Work.Session)
	}
	if err != nil {
		return err
	}
	paths, err := cow.ParsePathspecs(comparison.Paths)
	if err != nil {
		return err
	}
	r := renderer{patches: request.Patches, ofWork: request.To == 0 && request.Branch == "", context: patch.Context}
	r.withGit = request.WithGit || slices.ContainsFunc(paths.Roots(), history.InsideGit)
	if request.Context != nil {
		r.context = int(*request.Context)
	}
	return s.spooled(func(store *cow.Store, w io.Writer) error {
		r.mayShow = s.patchesFor(caller, store, comparison)
		return store.History.Compare(comparison, func(d cow.Difference) error {
			if err := stream.Context().Err(); err != nil { // gc must not wait for a caller who has gone
				return err
			}
			message := r.message(d)
			if message == nil {
				return nil
			}
			_, err := protodelim.MarshalTo(w, message)
			return err
		})
	}, func(r *bufio.Reader) error {
		for {
			message := &ipc.Difference{}
			if err := (protodelim.UnmarshalOptions{MaxSize: -1}).UnmarshalFrom(r, message); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := stream.Send(message); err != nil {
				return err
			}
		}
	})
}

// patchesFor returns the test of whether a session, or with none the owner, may see a
// difference's contents. What was gone before the session began, it never could read.
func (s *historyService) patchesFor(caller *session.Session, store *cow.Store, c cow.Comparison) func(cow.Difference) error {
	if caller == nil {
		return func(cow.Difference) error { return nil }
	}
	witnessed := beganAfter(store, c, caller.Opened)
	return func(d cow.Difference) error {
		switch {
		case !witnessed:
			return errors.New("contents from before this session are not shown to it")
		case !readable(d.Before) || !readable(d.After):
			return errors.New("its permissions do not let it be read")
		case d.From != "":
			if err := s.daemon.Pipeline.Read(caller, d.From); err != nil {
				return err
			}
		}
		return s.daemon.Pipeline.Read(caller, d.Path)
	}
}

// beganAfter reports whether all the snapshots of a comparison did.
func beganAfter(store *cow.Store, c cow.Comparison, t time.Time) bool {
	if c.To == 0 {
		work, err := store.Index.Select(c.Work, cow.Now)
		return err == nil && !slices.ContainsFunc(work, func(s cow.Snapshot) bool { return s.Time.Before(t) })
	}
	return !slices.ContainsFunc([]uint64{c.From, c.To}, func(id uint64) bool {
		snapshot, err := store.Index.SnapshotOrNow(id)
		return err != nil || id != cow.Now && snapshot.Time.Before(t)
	})
}

func readable(f *cow.File) bool { return f == nil || f.IsDir() || f.Attrs().Mode&0o400 != 0 }

func (s *historyService) Cat(request *ipc.CatRequest, stream grpc.ServerStreamingServer[ipc.Chunk]) error {
	return s.spooled(func(store *cow.Store, w io.Writer) error {
		return store.History.CatSince(w, request.Id, timeOf(request.Since), string(request.Path))
	}, func(r *bufio.Reader) error {
		for {
			data, err := io.ReadAll(io.LimitReader(r, 1<<20))
			if err != nil || len(data) == 0 {
				return err
			}
			if err := stream.Send(&ipc.Chunk{Data: data}); err != nil {
				return err
			}
		}
	})
}
