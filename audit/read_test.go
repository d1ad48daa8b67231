package audit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFilter(t *testing.T) {
	x := newFixture(t)
	check(t, x.open().Append(
		Event{Type: "snapshot"}, Event{Type: "snapshot.closed", Session: "a"},
		Event{Type: "snapshots", Session: "b"}, Event{Type: "mount", Session: "a"}))
	for _, tt := range []struct {
		filter Filter
		want   []int
	}{
		{Filter{}, []int{1, 2, 3, 4}},
		{Filter{Types: []string{"SNAPSHOT"}}, []int{1, 2}},
		{Filter{Types: []string{"snap"}}, nil},
		{Filter{Types: []string{"mount", "snapshot.closed"}}, []int{2, 4}},
		{Filter{Session: "a"}, []int{2, 4}},
		{Filter{Types: []string{"snapshot"}, Session: "a"}, []int{2}},
	} {
		var got []int
		for _, e := range x.entries(tt.filter) {
			got = append(got, e.Line)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%+v selects lines %v, want %v", tt.filter, got, tt.want)
		}
	}
}

func TestReadPassesOnWhatDoesNotParse(t *testing.T) {
	x := signedFixture(t, 2)
	l, long := x.lines(), strings.Repeat("x", maxLine)
	x.setLines([]string{l[0], "junk\n", "\n", long + "x\n", l[1], "torn"})
	equal(t, "entries", x.entries(Filter{Session: "none"}), []Entry{
		{Line: 2, Raw: []byte("junk")}, {Line: 3, Raw: []byte{}}, {Line: 4, Raw: []byte(long)}, {Line: 6, Raw: []byte("torn")},
	})
}

func TestReadStopsAtAnError(t *testing.T) {
	stop, calls := errors.New("stop"), 0
	err := Read(t.Context(), signedFixture(t, 3).Place, Filter{}, true, func(Entry) error { calls++; return stop })
	if !errors.Is(err, stop) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestFollow(t *testing.T) {
	x := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	seen, done := make(chan Entry, 100), make(chan error, 1)
	go func() {
		done <- Read(ctx, x.Place, Filter{}, true, func(e Entry) error { seen <- e; return nil })
	}()
	expect := func(line int, typ string) {
		t.Helper()
		select {
		case e := <-seen:
			if e.Line != line || e.Type != typ {
				t.Fatalf("got line %d, %s; want line %d of type %q", e.Line, e.Raw, line, typ)
			}
		case <-time.After(time.Minute):
			t.Fatalf("line %d never came", line)
		}
	}

	x.session(1)
	expect(1, "test.step")

	// The whole line shows that the reader has met the torn one behind it.
	x.addText(forge(x.lines(), 1, 1)[1] + `{"v":1,"seq":3,"ti`)
	expect(2, "test.step")
	x.session(1)
	expect(3, typeRecovered)
	expect(4, "test.step")

	// Here the recovery takes back lines that have been passed on.
	x.addText("\x00\x00 lost block\n" + forge(nil, 0, 1)[0])
	expect(5, "")
	expect(6, "test.step")
	x.session(0)
	expect(5, typeRecovered)

	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || len(seen) > 0 {
		t.Errorf("got %v, and %d more entries", err, len(seen))
	}
}
