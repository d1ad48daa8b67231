package rpc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/patch"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

// maxDiffed is the size above which a file counts as binary.
const maxDiffed = 16 << 20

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

func (s *historyService) Diff(request *ipc.DiffRequest, stream grpc.ServerStreamingServer[ipc.Difference]) error {
	comparison := cow.Comparison{From: request.From, To: request.To, Paths: strs(request.Pathspecs), Since: timeOf(request.Since)}
	caller, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	return s.spooled(func(store *cow.Store, w io.Writer) error {
		mayShow := s.patchesFor(caller, store, comparison)
		return store.History.Compare(comparison, func(d cow.Difference) error {
			if err := stream.Context().Err(); err != nil { // gc must not wait for a caller who has gone
				return err
			}
			var message *ipc.Difference
			if request.Patches {
				message = patchMessage(d, slices.ContainsFunc(comparison.Paths, history.InsideGit), mayShow)
			} else if !d.Carried {
				message = differenceMessage(d)
			}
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
	witnessed := true
	for _, id := range []uint64{c.From, c.To} {
		if id != 0 && id != cow.Now {
			snapshot, err := store.Index.Snapshot(id)
			witnessed = witnessed && err == nil && !snapshot.Time.Before(caller.Opened)
		}
	}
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

func readable(f *cow.File) bool { return f == nil || f.Attrs().Mode&0o400 != 0 }

// withoutGit takes a move into or out of .git for a deletion or a creation.
func withoutGit(d cow.Difference) cow.Difference {
	from := cmp.Or(d.From, d.Path)
	if history.InsideGit(from) {
		d.Before, d.From = nil, ""
	}
	if history.InsideGit(d.Path) {
		d.After, d.Path, d.From = nil, from, ""
	}
	return d
}

func differenceMessage(d cow.Difference) *ipc.Difference {
	message := &ipc.Difference{Path: []byte(d.Path), From: []byte(d.From), Effect: d.Effect(), Directory: d.IsDir(), Aspects: d.Aspects()}
	if d.Unknown != nil {
		message.Unknown = fit.Text(d.Unknown.Error())
	}
	return message
}

// patchMessage returns nil for what has no place in a patch. A folder has one only if
// files in it may have changed unseen.
func patchMessage(d cow.Difference, withGit bool, mayShow func(cow.Difference) error) *ipc.Difference {
	if !withGit {
		d = withoutGit(d)
	}
	if d.Before == nil && d.After == nil || d.IsDir() && d.Unknown == nil {
		return nil
	}
	message := differenceMessage(d)
	if d.Unknown != nil {
		return message
	}
	if err := mayShow(d); err != nil {
		message.Unknown, message.Withheld = fit.Text(err.Error()), true
	} else {
		addPatch(message, d)
	}
	return message
}

func addPatch(message *ipc.Difference, d cow.Difference) {
	from := cmp.Or(d.From, d.Path)
	// Contents that are the same need not be read, however large.
	read := d.Edited || d.Before == nil || d.After == nil
	before, errBefore := sideOf(d.Before, from, read)
	after, errAfter := sideOf(d.After, d.Path, read)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		message.Unknown = fit.Text(err.Error())
		return
	}
	var out bytes.Buffer
	stat, _ := patch.Write(&out, before, after) // a buffer takes all
	message.Patch, message.Added, message.Removed, message.Binary = out.Bytes(), int64(stat.Added), int64(stat.Removed), stat.Binary
}

// sideOf returns nil for what git cannot hold.
func sideOf(f *cow.File, path string, read bool) (*patch.Side, error) {
	if f == nil {
		return nil, nil
	}
	attrs := f.Attrs()
	if attrs.Type() != unix.S_IFREG && attrs.Type() != unix.S_IFLNK {
		return nil, nil
	}
	side := &patch.Side{Path: path, Mode: attrs.Mode}
	if !read {
		return side, nil
	}
	side.Size, side.Opaque = attrs.Size, attrs.Size > maxDiffed
	if side.Opaque {
		return side, nil
	}
	var data bytes.Buffer
	err := f.Send(&data)
	side.Data, side.Size = data.Bytes(), int64(data.Len())
	return side, err
}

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
