package ipc

import "testing"

func TestAListenerIsServedAcrossAMove(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	l, err := Listen(first)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	accepted := make(chan error)
	go func() {
		conn, err := l.Accept()
		if err == nil {
			err = conn.Close()
		}
		accepted <- err
	}()
	if err := l.Move(second); err != nil {
		t.Fatal(err)
	}
	if _, err := DialSocket(t.Context(), first); err == nil {
		t.Error("the former socket still answers")
	}
	conn, err := DialSocket(t.Context(), second)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := <-accepted; err != nil {
		t.Error(err)
	}
}
