package workspace

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/state"
	"parallax/ipc"
)

var errOriginUnmounted = errors.New("the project that this branch was made from is not mounted")

// A remoteBase is a cow.Base that the daemon of a branch's origin serves.
type remoteBase struct {
	origin cow.Origin

	mu   sync.Mutex
	conn *grpc.ClientConn
}

func (r *remoteBase) connection() (_ *grpc.ClientConn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		var dir string
		if dir, err = state.Dir(r.origin.Store); err == nil {
			r.conn, err = ipc.Dial(dir)
		}
	}
	return r.conn, err
}

// hangUp has the next call connect anew, with the token of whichever daemon is there by then.
func (r *remoteBase) hangUp(conn *grpc.ClientConn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil && (conn == nil || conn == r.conn) {
		_ = r.conn.Close()
		r.conn = nil
	}
}

// call waits for a daemon that has died to come back.
func (r *remoteBase) call(work func(ipc.EngineClient) error) error {
	const patience, pause = 15 * time.Second, 100 * time.Millisecond
	for began := time.Now(); ; time.Sleep(pause) {
		conn, err := r.connection()
		if err == nil {
			err = work(ipc.NewEngineClient(conn))
			if code := ipc.AsError(err).Code; err == nil || code != codes.Unavailable && code != codes.Unauthenticated && code != codes.Canceled {
				return err
			}
			r.hangUp(conn)
		}
		if known, _ := locate.Recall(r.origin.Store); known.Mount == nil && time.Since(began) > 2*pause {
			return errOriginUnmounted
		} else if time.Since(began) > patience {
			return err
		}
	}
}

func (r *remoteBase) List(dir string) (entries []cow.BaseEntry, _ error) {
	err := r.call(func(origin ipc.EngineClient) error {
		stream, err := origin.ListBase(context.Background(), &ipc.ListBaseRequest{Branch: r.origin.Branch, Path: []byte(dir)})
		for entries = nil; err == nil; {
			var batch *ipc.BaseEntries
			batch, err = stream.Recv()
			for _, e := range batch.GetEntries() {
				entries = append(entries, baseEntryOf(e))
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return entries, err
}

func baseEntryOf(e *ipc.BaseEntry) cow.BaseEntry {
	attrs := cow.Attrs{Mode: e.Mode, UID: e.Uid, GID: e.Gid, Size: e.Size, Mtime: unix.Timespec{Sec: e.MtimeSeconds, Nsec: e.MtimeNanos}}
	for _, x := range e.Xattrs {
		attrs.Xattrs = append(attrs.Xattrs, cow.Xattr{Name: string(x.Name), Value: string(x.Value)})
	}
	return cow.BaseEntry{Name: string(e.Name), Attrs: attrs, Spec: cow.Spec{Mode: attrs.Type() | 0o600, Device: e.Device, Target: string(e.Target)}}
}

func (r *remoteBase) ReadAt(file string, buf []byte, offset int64) error {
	for len(buf) > 0 {
		part := buf[:min(len(buf), ipc.MaxBaseRead)]
		err := r.call(func(origin ipc.EngineClient) error {
			chunk, err := origin.ReadBase(context.Background(), &ipc.ReadBaseRequest{Branch: r.origin.Branch, Path: []byte(file), Offset: offset, Size: int32(len(part))})
			if err == nil && copy(part, chunk.Data) < len(part) {
				return io.ErrUnexpectedEOF
			}
			return err
		})
		if err != nil {
			return err
		}
		buf, offset = buf[len(part):], offset+int64(len(part))
	}
	return nil
}
