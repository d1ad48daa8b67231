package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func (x *fixture) wantRecovered(want tornWrite) {
	x.t.Helper()
	found := x.entries(Filter{Types: []string{typeRecovered}})
	equal(x.t, "recoveries", len(found), 1)
	var got tornWrite
	check(x.t, json.Unmarshal(found[0].Data, &got))
	equal(x.t, "tear", got, want)
	if _, err := x.State.Stat(tornFile); !errors.Is(err, fs.ErrNotExist) {
		x.t.Errorf("%s is still there: %v", tornFile, err)
	}
}

func TestTornTail(t *testing.T) {
	nuls := func(n int) string { return strings.Repeat("\x00", n) }
	for name, rip := range map[string]func(next []string) string{
		"one byte":        func(next []string) string { return next[0][:1] },
		"half a line":     func(next []string) string { return next[0][:100] },
		"all but newline": func(next []string) string { return strings.TrimSpace(next[0]) },
		"NULs":            func([]string) string { return nuls(4096) },
		"half, then NULs": func(next []string) string { return next[0][:100] + nuls(3*maxLine) },
		"a lost block":    func(next []string) string { return next[0][:100] + nuls(512) + next[3][9:] + next[4] },
		"long":            func([]string) string { return strings.Repeat("x", 2*maxKeptTorn) },
	} {
		t.Run(name, func(t *testing.T) {
			x := signedFixture(t, 2)
			x.unsigned(1)
			check(t, x.Store.Link(FileName, "spare"))
			offset := len(x.text())
			torn := rip(forge(x.lines(), 3, 5)[3:])
			x.addText(torn)

			r := x.verify()
			if len(r.Breaks) != 0 || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "line 4 is torn") {
				t.Fatalf("got %+v, want only a note", r)
			}
			x.session(1)
			x.wantWhole(5)
			kept := strings.TrimRight(torn[:min(len(torn), maxKeptTorn)], "\x00")
			x.wantRecovered(tornWrite{int64(offset), int64(len(torn)), []byte(kept)})
			wantSameFile(t, x.Store, FileName, "spare")
		})
	}
}

// Each case is what the log holds after a crash at one step of a recovery.
func TestInterruptedRecovery(t *testing.T) {
	const torn = `{"v":1,"seq":3,"ti`
	for name, tail := range map[string]func(entry string) string{
		"saved":         func(string) string { return torn },
		"cut":           func(string) string { return "" },
		"half appended": func(entry string) string { return entry[:90] },
		"appended":      func(entry string) string { return entry },
	} {
		t.Run(name, func(t *testing.T) {
			x := signedFixture(t, 2)
			whole, checkpoint := x.text(), x.read(x.State, checkpointFile)
			x.addText(torn)
			x.session(0)

			want := tornWrite{int64(len(whole)), int64(len(torn)), []byte(torn)}
			saved, err := json.Marshal(want)
			check(t, err)
			x.write(x.State, tornFile, string(saved))
			x.write(x.State, checkpointFile, checkpoint)
			x.setText(whole + tail(x.lines()[2]))

			x.wantBreaks()
			x.session(0)
			x.wantWhole(3)
			x.wantRecovered(want)
		})
	}
}

func TestInterruptedCreation(t *testing.T) {
	for _, checkpointed := range []bool{false, true} {
		t.Run(fmt.Sprint("checkpointed ", checkpointed), func(t *testing.T) {
			x := signedFixture(t, 0)
			check(t, x.State.Rename(keyFile, newKeyFile))
			if !checkpointed {
				check(t, x.State.Rename(checkpointFile, checkpointFile+".tmp"))
			}
			x.wantBreaks()
			x.session(0)
			x.wantWhole(0)

			// Only a key under its final name makes this a break.
			check(t, x.State.Remove(checkpointFile))
			x.wantBreaks(Break{0, "missing"})
		})
	}
}
