package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protodelim"

	"parallax/cow"
	"parallax/engine/internal/patch"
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

func (s *server) Diff(request *ipc.DiffRequest, stream grpc.ServerStreamingServer[ipc.Difference]) error {
	comparison := cow.Comparison{From: request.From, To: request.To, Paths: strs(request.Paths)}
	session, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	return s.spooled(func(store *cow.Store, w io.Writer) error {
		mayShow := s.patchesFor(session, store, comparison)
		err := store.Compare(comparison, func(d cow.Difference) error {
			if err := stream.Context().Err(); err != nil { // changes must not wait for a caller who has gone
				return err
			}
			if request.Patches && !slices.ContainsFunc(comparison.Paths, insideGit) {
				if d = withoutGit(d); d.Before == nil && d.After == nil {
					return nil
				}
			}
			message := differenceMessage(d)
			if request.Patches && !message.Directory {
				if err := mayShow(d); err != nil {
					message.Unknown = text(err.Error())
				} else {
					addPatch(message, d)
				}
			} else if request.Patches || d.Carried {
				return nil
			}
			_, err := protodelim.MarshalTo(w, message)
			return err
		})
		if err != nil || request.To != 0 || request.Patches {
			return err
		}
		return listOutside(store, request.From, w)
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

// insideGit reports a path that "git apply" would refuse.
func insideGit(path string) bool { return slices.Contains(strings.Split(path, "/"), ".git") }

// withoutGit takes a move into or out of .git for a deletion or a creation.
func withoutGit(d cow.Difference) cow.Difference {
	from := cmp.Or(d.From, d.Path)
	if insideGit(from) {
		d.Before, d.From = nil, ""
	}
	if insideGit(d.Path) {
		d.After, d.Path, d.From = nil, from, ""
	}
	return d
}

func listOutside(store *cow.Store, id uint64, w io.Writer) error {
	snapshot, err := store.Snapshot(id)
	if err != nil || snapshot.Kind != cow.KindOutside {
		return err
	}
	paths, err := store.Outside(snapshot)
	for i := 0; i < len(paths) && err == nil; i++ {
		_, err = protodelim.MarshalTo(w, &ipc.Difference{Path: []byte(paths[i]), Effect: "outside"})
	}
	return err
}

func differenceMessage(d cow.Difference) *ipc.Difference {
	message := &ipc.Difference{Path: []byte(d.Path), From: []byte(d.From)}
	switch {
	case d.Before == nil:
		message.Effect, message.Directory = "created", d.After.IsDir()
		return message
	case d.After == nil:
		message.Effect, message.Directory = "deleted", d.Before.IsDir()
		return message
	case d.From != "":
		message.Effect = "renamed"
	default:
		message.Effect = "modified"
	}
	before, after := d.Before.Attrs(), d.After.Attrs()
	message.Directory = d.After.IsDir()
	for _, aspect := range []struct {
		name    string
		differs bool
	}{
		{"contents", d.Edited},
		{"type", before.Type() != after.Type()},
		{"mode", before.Type() == after.Type() && before.Mode != after.Mode},
		{"owner", before.UID != after.UID || before.GID != after.GID},
		{"xattrs", !slices.Equal(before.Xattrs, after.Xattrs)},
	} {
		if aspect.differs {
			message.Aspects = append(message.Aspects, aspect.name)
		}
	}
	return message
}

func addPatch(message *ipc.Difference, d cow.Difference) {
	from := cmp.Or(d.From, d.Path)
	// Contents that are the same need not be read, however large.
	read := d.Edited || d.Before == nil || d.After == nil
	before, errBefore := sideOf(d.Before, from, read)
	after, errAfter := sideOf(d.After, d.Path, read)
	if err := errors.Join(errBefore, errAfter); err != nil {
		message.Unknown = text(fmt.Sprint(err))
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
	if side.Size, side.Opaque = attrs.Size, attrs.Size > maxDiffed; side.Opaque {
		return side, nil
	}
	var data bytes.Buffer
	err := f.Send(&data)
	side.Data, side.Size = data.Bytes(), int64(data.Len())
	return side, err
}

func (s *server) Cat(request *ipc.CatRequest, stream grpc.ServerStreamingServer[ipc.Chunk]) error {
	return s.spooled(func(store *cow.Store, w io.Writer) error {
		return store.Cat(w, request.Id, string(request.Path))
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
