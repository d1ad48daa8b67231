package audit

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
)

func TestAppendAndReadBack(t *testing.T) {
	x := newFixture(t)
	l := x.open()
	check(t, l.Append(Event{Type: "a"}, Event{Type: "b.c", Session: `s"1`, Data: json.RawMessage("{\n\"cmd\": \"a && b\"}")}))
	equal(t, "before the checkpoint", x.verify(), Report{Entries: 2})
	check(t, l.Close())
	x.wantWhole(2)

	got, lines := x.entries(Filter{}), x.lines()
	if age := time.Since(got[0].Time); age.Abs() > time.Hour {
		t.Errorf("the entry is %v old", age)
	}
	equal(t, "entries", got, []Entry{
		{Seq: 1, Time: got[0].Time, Type: "a", Prev: strings.Repeat("0", 64), Hash: got[1].Prev, Line: 1, Raw: []byte(strings.TrimSpace(lines[0]))},
		{
			Seq: 2, Time: got[0].Time, Type: "b.c", Session: `s"1`, Data: json.RawMessage(`{"cmd":"a && b"}`),
			Prev: got[0].Hash, Hash: string(l.head.hash[:]), Line: 2, Raw: []byte(strings.TrimSpace(lines[1])),
		},
	})
	info, err := x.State.Stat(keyFile)
	check(t, err)
	equal(t, "mode of the key", info.Mode(), 0o600)
	if err := l.Append(Event{Type: "late"}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Append after Close: %v", err)
	}
}

func padded(n int) Event {
	return Event{Type: "padded", Data: map[string]string{"pad": strings.Repeat("x", n)}}
}

func TestAppendRefusesTheWholeBatch(t *testing.T) {
	x := newFixture(t)
	l := x.open()
	for want, bad := range map[string]Event{
		`type ""`:           {},
		`type "a b"`:        {Type: "a b"},
		"reserved":          {Type: typeMismatch},
		"not a JSON object": {Type: "a", Data: []int{1}},
		"unsupported type":  {Type: "a", Data: make(chan int)},
		"the limit is":      padded(maxLine),
	} {
		if err := l.Append(Event{Type: "good"}, bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check(t, l.Close())
	x.wantWhole(0)
}

func TestLongestLine(t *testing.T) {
	x := newFixture(t)
	l := x.open()
	check(t, l.Append(padded(0)))
	room := maxLine - len(x.text())
	if l.Append(padded(room+1)) == nil {
		t.Fatal("a line beyond the limit was accepted")
	}
	check(t, l.Append(padded(room)))
	check(t, l.Close())
	x.session(0)
	x.wantWhole(2)
	equal(t, "seq", x.entries(Filter{})[1].Seq, 2)
}

func TestLast(t *testing.T) {
	x := newFixture(t)
	l := x.open()
	check(t, l.Append(Event{Type: "first"}, Event{Type: "mount"}, Event{Type: "mount"}, padded(3*chunk), Event{Type: "mount.x"}))
	check(t, l.Append(events(1000)...))
	for typ, want := range map[string]uint64{"first": 1, "mount": 3, "padded": 4, "test.step": 1005, "test": 0} {
		e, ok, err := l.Last(typ)
		check(t, err)
		if e.Seq != want || ok != (want > 0) {
			t.Errorf("Last(%q) = entry %d, %v; want %d", typ, e.Seq, ok, want)
		}
	}
}

func TestIdleCheckpointWritesNothing(t *testing.T) {
	x := signedFixture(t, 1)
	check(t, x.State.Link(checkpointFile, "before"))
	x.session(0)
	wantSameFile(t, x.State, checkpointFile, "before")
}

func wantSameFile(t *testing.T, dir *os.Root, a, b string) {
	t.Helper()
	infoA, errA := dir.Stat(a)
	infoB, errB := dir.Stat(b)
	check(t, errors.Join(errA, errB))
	if !os.SameFile(infoA, infoB) {
		t.Errorf("%s was replaced", a)
	}
}

func TestVerifyBesideWriters(t *testing.T) {
	const writers, rounds = 4, 100
	x := newFixture(t)
	done := make(chan error)
	go func() {
		l, err := Open(x.Place)
		if err != nil {
			done <- err
			return
		}
		var wg sync.WaitGroup
		errs := make([]error, writers)
		for w := range writers {
			wg.Go(func() {
				for i := range rounds {
					errs[w] = errors.Join(errs[w], l.Append(events(2)...))
					if i%20 == 0 {
						errs[w] = errors.Join(errs[w], l.Checkpoint())
					}
				}
			})
		}
		wg.Wait()
		done <- errors.Join(append(errs, l.Close())...)
	}()
	for {
		select {
		case err := <-done:
			check(t, err)
			x.wantWhole(writers * rounds * 2)
			return
		default:
			x.wantBreaks()
		}
	}
}

func TestAdoption(t *testing.T) {
	x := signedFixture(t, 3)
	x.addText(`{"v":1,"se`)
	x.State = scratchRoot(t)
	x.wantBreaks()
	x.session(0)
	x.wantWhole(4)
	x.setLines(x.lines()[:2])
	x.wantBreaks(Break{3, "cut"})
}

func TestAdoptionAcceptsARemovedLogAndNoOtherMismatch(t *testing.T) {
	removed, emptied := signedFixture(t, 3), signedFixture(t, 3)
	check(t, removed.Store.Remove(FileName))
	emptied.setText("")
	for _, x := range []*fixture{removed, emptied} {
		x.session(1)
		x.wantBreaks(Break{1, "found altered"})
		x.State, x.Origin = scratchRoot(t), "adopted"
		x.session(1)
	}
	removed.wantBreaks()
	equal(t, "notes", len(removed.verify().Notes), 1)
	emptied.wantBreaks(Break{1, "the log has 0 bytes"})
}

func TestAdoptionKeepsOldDamage(t *testing.T) {
	x := signedFixture(t, 3)
	x.setText(strings.Replace(x.text(), "true", "\x00\x00\x00\x00", 1))
	x.State = scratchRoot(t)
	x.session(1)
	x.wantBreaks(Break{1, "edited"})
	equal(t, "lines", len(x.lines()), 4)
}

func TestNewerFormatIsLeftUntouched(t *testing.T) {
	const newer = `{"v":2,"anything":true}` + "\n"
	for name, upgrade := range map[string]func(x *fixture){
		"begun":     func(x *fixture) { x.State = scratchRoot(x.t); x.setText(newer + "torn") },
		"continued": func(x *fixture) { x.addText(newer) },
		"checkpoint": func(x *fixture) {
			k, err := parseKey(x.read(x.State, keyFile))
			check(x.t, err)
			signed, err := note.Sign(&note.Note{Text: "parallax audit checkpoint v2\nanything\n"}, k.signer)
			check(x.t, err)
			x.write(x.State, checkpointFile, string(signed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := signedFixture(t, 2)
			upgrade(x)
			before := x.text()
			_, openErr := Open(x.Place)
			_, verifyErr := Verify(x.Place)
			if !errors.Is(openErr, errNewer) || !errors.Is(verifyErr, errNewer) {
				t.Errorf("Open: %v; Verify: %v", openErr, verifyErr)
			}
			equal(t, "log", x.text(), before)
		})
	}
}
