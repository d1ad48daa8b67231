package mcp

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"parallax/ipc"
)

// An oldEngine knows no selection, and so lists its snapshot whatever is asked.
type oldEngine struct {
	ipc.UnimplementedEngineServer
	undos atomic.Int32
}

func (*oldEngine) Log(_ *ipc.LogRequest, stream grpc.ServerStreamingServer[ipc.Snapshot]) error {
	return stream.Send(&ipc.Snapshot{Id: 1})
}

func (e *oldEngine) Undo(*ipc.UndoRequest, grpc.ServerStreamingServer[ipc.RollbackEvent]) error {
	e.undos.Add(1)
	return nil
}

func TestAnOlderDaemonIsNotAskedToUndoAPart(t *testing.T) {
	engine, server, listener := &oldEngine{}, grpc.NewServer(), bufconn.Listen(1<<16)
	ipc.RegisterEngineServer(server, engine)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	client, err := grpc.NewClient("passthrough:old", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	conn, one := Conn{client, "s"}, selection{ID: 1}
	for _, in := range []undoInput{
		{selection: selection{ID: 1, Paths: []string{"a"}}}, {selection: selection{Since: "1m", Own: true}},
		{selection: one, Hunks: []hunksInput{{Path: "a", Edits: []uint32{0}}}}, {selection: one, Merge: true}, {selection: one, FilesOnly: true},
	} {
		if err := undo(t.Context(), conn, in, &page{}); err == nil || !strings.Contains(err.Error(), "older version") {
			t.Errorf("%+v: %v", in, err)
		}
	}
	if err := undo(t.Context(), conn, undoInput{selection: one}, &page{}); err != nil || engine.undos.Load() != 1 {
		t.Errorf("the daemon got %d undos, want that of the whole snapshot: %v", engine.undos.Load(), err)
	}
}
