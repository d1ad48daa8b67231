package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const testOrigin = "test store"

// fixture is a Place in scratch folders.
type fixture struct {
	Place
	t testing.TB
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func scratchRoot(t testing.TB) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	check(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

func newFixture(t testing.TB) *fixture {
	return &fixture{Place{scratchRoot(t), scratchRoot(t), testOrigin}, t}
}

// signedFixture holds n entries, all of them checkpointed.
func signedFixture(t testing.TB, n int) *fixture {
	x := newFixture(t)
	x.session(n)
	return x
}

func events(n int) []Event {
	list := make([]Event, n)
	for i := range list {
		list[i] = Event{Type: "test.step", Data: map[string]any{"n": i, "word": "true"}}
	}
	return list
}

func (x *fixture) open() *Log {
	x.t.Helper()
	l, err := Open(x.Place)
	check(x.t, err)
	x.t.Cleanup(func() { l.file.Close() })
	return l
}

// session is a writer that appends n entries and closes.
func (x *fixture) session(n int) {
	x.t.Helper()
	l := x.open()
	check(x.t, l.Append(events(n)...))
	check(x.t, l.Close())
}

// unsigned appends n entries as a writer that dies before its checkpoint.
func (x *fixture) unsigned(n int) {
	x.t.Helper()
	check(x.t, x.open().Append(events(n)...))
}

func (x *fixture) path() string { return filepath.Join(x.Store.Name(), FileName) }

func (x *fixture) read(dir *os.Root, name string) string {
	x.t.Helper()
	b, err := dir.ReadFile(name)
	check(x.t, err)
	return string(b)
}

func (x *fixture) write(dir *os.Root, name, text string) {
	x.t.Helper()
	check(x.t, dir.WriteFile(name, []byte(text), 0o600))
}

func (x *fixture) text() string        { return x.read(x.Store, FileName) }
func (x *fixture) setText(text string) { x.write(x.Store, FileName, text) }

func (x *fixture) addText(text string) {
	f, err := x.Store.OpenFile(FileName, os.O_WRONLY|os.O_APPEND, 0)
	check(x.t, err)
	_, err = f.WriteString(text)
	check(x.t, err)
	check(x.t, f.Close())
}

// lines keeps the newlines.
func (x *fixture) lines() []string { return slices.Collect(strings.Lines(x.text())) }

func (x *fixture) setLines(lines []string) { x.setText(strings.Join(lines, "")) }

func (x *fixture) verify() Report {
	x.t.Helper()
	r, err := Verify(x.Place)
	check(x.t, err)
	return r
}

func (x *fixture) wantWhole(entries int) {
	x.t.Helper()
	equal(x.t, "report", x.verify(), Report{Entries: entries, Checkpointed: uint64(entries)})
}

// wantBreaks takes each Reason as a part of the one expected.
func (x *fixture) wantBreaks(want ...Break) {
	x.t.Helper()
	got := x.verify().Breaks
	if !slices.EqualFunc(got, want, func(g, w Break) bool { return g.Line == w.Line && strings.Contains(g.Reason, w.Reason) }) {
		x.t.Fatalf("breaks:\n got %v\nwant %v", got, want)
	}
}

func (x *fixture) entries(f Filter) []Entry {
	x.t.Helper()
	var list []Entry
	check(x.t, Read(x.t.Context(), x.Place, f, false, func(e Entry) error {
		list = append(list, e)
		return nil
	}))
	return list
}

// forge returns the first keep lines followed by n well-chained new ones.
func forge(lines []string, keep, n int) []string {
	lines = slices.Clone(lines[:keep])
	head := genesis
	var f frame
	if keep > 0 && f.parse(bytes.TrimSpace([]byte(lines[keep-1]))) {
		head = f.link
	}
	for range n {
		var line []byte
		// As long as a true line, so that offsets give nothing away.
		line, head = appendLine(nil, head, time.Now(), []byte(typeField+`test.step","data":{"n":0,"word":"fake"}`))
		lines = append(lines, string(line))
	}
	return lines
}
