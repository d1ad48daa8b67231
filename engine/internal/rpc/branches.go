package rpc

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/branches"
	"parallax/engine/internal/event"
	"parallax/engine/internal/locate"
	"parallax/ipc"
)

// branchService makes, lists and drops branches, and serves their bases.
type branchService struct {
	*backend
	manager *branches.Manager
}

func branchMessage(b cow.Branch) *ipc.Branch {
	message := &ipc.Branch{Name: b.Name, Dir: []byte(b.Dir), Snapshot: b.Snapshot, Created: timestamppb.New(b.Created), Mounted: branches.IsMounted(b)}
	if !b.Live() {
		message.Dropped = timestamppb.New(b.Dropped)
	}
	return message
}

func (s *branchService) onBranch(work func(*cow.Store) (cow.Branch, error)) (reply *ipc.Branch, err error) {
	err = s.workspace.UseHistory(func(store *cow.Store) error {
		b, err := work(store)
		reply = branchMessage(b)
		return err
	})
	return reply, err
}

func (s *branchService) OpenBranch(_ context.Context, request *ipc.OpenBranchRequest) (*ipc.Branch, error) {
	made := false
	reply, err := s.onBranch(func(store *cow.Store) (b cow.Branch, err error) {
		if !request.Create {
			return branches.Live(store, request.Name)
		}
		err = s.mount().Flushed(func() error {
			b, made, err = s.manager.Open(store, request.Name)
			return err
		})
		return b, err
	})
	if err == nil {
		reply.Made = made
	}
	return reply, err
}

func (s *branchService) DropBranch(ctx context.Context, request *ipc.DropBranchRequest) (*ipc.Branch, error) {
	return s.onBranch(func(store *cow.Store) (cow.Branch, error) {
		return s.manager.Drop(ctx, store, request.Name, request.Erase)
	})
}

func (s *branchService) RestoreBranch(_ context.Context, request *ipc.RestoreBranchRequest) (*ipc.Branch, error) {
	return s.onBranch(func(store *cow.Store) (cow.Branch, error) { return s.manager.Restore(store, request.Name) })
}

func (s *branchService) ListBranches(context.Context, *ipc.ListBranchesRequest) (*ipc.ListBranchesReply, error) {
	reply := &ipc.ListBranchesReply{}
	return reply, s.workspace.UseHistory(func(store *cow.Store) error {
		s.manager.Sweep(store)
		all, err := store.Branches.All()
		for _, b := range all {
			reply.Branches = append(reply.Branches, branchMessage(b))
		}
		return err
	})
}

// flushedBranch finds a branch that is about to be read. It holds nothing meanwhile that the branch's daemon may need.
func (b *backend) flushedBranch(find func(*cow.Store) (cow.Branch, error)) (branch cow.Branch, err error) {
	err = b.workspace.UseHistory(func(store *cow.Store) error {
		branch, err = find(store)
		return err
	})
	if err == nil {
		branches.Flush(branch)
	}
	return branch, err
}

// unmountBranches comes before the mount ends, as they cannot do without its daemon.
func (b *backend) unmountBranches(ctx context.Context) error {
	mounted := slices.DeleteFunc(b.listedBranches(), func(branch cow.Branch) bool { return !branches.IsMounted(branch) })
	if len(mounted) == 0 {
		return nil
	}
	// Look first, or an unmount that is refused would have ended some for nothing.
	err := locate.CheckIdle(b.workspace.Dir.Path(), b.mount().Device())
	for i := 0; i < len(mounted) && err == nil; i++ {
		err = branches.CheckIdle(mounted[i])
	}
	for i := 0; i < len(mounted) && err == nil; i++ {
		err = branches.Unmount(ctx, mounted[i])
	}
	return err
}

func (s *restoreService) Merge(request *ipc.MergeRequest, stream restoreStream) (err error) {
	if s.daemon == nil {
		return apierror.Failure(`"parallax mount" protects it`, "%s is not mounted, so no branch can be merged into it", s.workspace.Dir.Path())
	}
	merge := cow.Merge{Paths: strs(request.Pathspecs), Hunks: hunksOf(request.Hunks), FilesOnly: request.FilesOnly, Markers: request.Markers}
	if merge.Branch, err = s.flushedBranch(func(store *cow.Store) (cow.Branch, error) { return branches.Live(store, request.Name) }); err != nil {
		return err
	}
	words := append([]string{"branch", "merge", request.Name}, partWords(merge.FilesOnly, merge.Markers, merge.Paths, merge.Hunks)...)
	return s.restore(stream, restoreOptions(request, words), mergeClash, func(store *cow.Store, options cow.RestoreOptions) (cow.Outcome, error) {
		merge.Options = options
		merge.Guarded = s.daemon.Pipeline.Guard.Guards
		return store.Merge(merge)
	}, func(outcome cow.Outcome, failure error) error {
		return s.workspace.Log.Record(event.Merge(merge, outcome, failure))
	})
}

// withBase does not catch up, which the base does for itself where it must.
func (s *branchService) withBase(id string, work func(cow.Base) error) error {
	return s.withDaemon(func(d *Daemon) error {
		b, err := d.Store.Branches.WithID(id)
		if err != nil {
			return err
		}
		return work(d.Store.BaseOf(b))
	})
}

func (s *branchService) ListBase(request *ipc.ListBaseRequest, stream grpc.ServerStreamingServer[ipc.BaseEntries]) error {
	const batchSize = 32 // with all the xattrs that they can have, they fit in a message
	var entries []cow.BaseEntry
	err := s.withBase(request.Branch, func(base cow.Base) (err error) {
		entries, err = base.List(string(request.Path))
		return err
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(entries, batchSize) {
		message := &ipc.BaseEntries{}
		for _, e := range batch {
			message.Entries = append(message.Entries, baseEntryMessage(&e))
		}
		if err := stream.Send(message); err != nil {
			return err
		}
	}
	return nil
}

func baseEntryMessage(e *cow.BaseEntry) *ipc.BaseEntry {
	a := &e.Attrs
	message := &ipc.BaseEntry{
		Name: []byte(e.Name), Mode: a.Mode, Uid: a.UID, Gid: a.GID, Size: a.Size, MtimeSeconds: a.Mtime.Sec, MtimeNanos: a.Mtime.Nsec,
		Device: e.Spec.Device, Target: []byte(e.Spec.Target),
	}
	for _, x := range a.Xattrs {
		message.Xattrs = append(message.Xattrs, &ipc.Xattr{Name: []byte(x.Name), Value: []byte(x.Value)})
	}
	return message
}

func (s *branchService) ReadBase(_ context.Context, request *ipc.ReadBaseRequest) (*ipc.Chunk, error) {
	if request.Size < 0 || request.Size > ipc.MaxBaseRead || request.Offset < 0 {
		return nil, apierror.New(codes.InvalidArgument, "read it in parts", "a read is of 0 to %d bytes, from an offset that is not negative", ipc.MaxBaseRead)
	}
	chunk := &ipc.Chunk{Data: make([]byte, request.Size)}
	return chunk, s.withBase(request.Branch, func(base cow.Base) error { return base.ReadAt(string(request.Path), chunk.Data, request.Offset) })
}
