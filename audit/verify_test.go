package audit

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func falsify(line string) string { return strings.Replace(line, "true", "fake", 1) }

func TestTampering(t *testing.T) {
	type lines = []string
	set := func(l lines, i int, text string) lines { l[i] = text; return l }
	tests := []struct {
		name string
		edit func(l lines) lines
		want []Break
	}{
		{"edited", func(l lines) lines { return set(l, 3, falsify(l[3])) }, []Break{{4, "edited"}}},
		{"first edited", func(l lines) lines { return set(l, 0, falsify(l[0])) }, []Break{{1, "edited"}}},
		{"last edited", func(l lines) lines { return set(l, 7, falsify(l[7])) }, []Break{{8, "edited"}}},
		{"two edited", func(l lines) lines { return set(set(l, 1, falsify(l[1])), 5, falsify(l[5])) }, []Break{{2, "edited"}, {6, "edited"}}},
		{"edited and rehashed", func(l lines) lines { return set(l, 3, forge(l, 3, 1)[3]) }, []Break{{5, "replaced"}}},
		{"edited and all later rehashed", func(l lines) lines { return forge(l, 3, 5) }, []Break{{8, "rewritten"}}},
		{"rebuilt longer", func(l lines) lines { return forge(l, 0, 20) }, []Break{{8, "rewritten"}}},
		{"rebuilt shorter", func(l lines) lines { return forge(l, 0, 3) }, []Break{{4, "cut"}}},
		{"removed", func(l lines) lines { return slices.Delete(l, 3, 4) }, []Break{{4, "entry 4 is missing"}}},
		{"head removed", func(l lines) lines { return l[3:] }, []Break{{1, "entries 1 to 3 are missing"}}},
		{"inserted", func(l lines) lines { return slices.Insert(l, 3, forge(l, 3, 1)[3]) }, []Break{{5, "inserted"}}},
		{"swapped", func(l lines) lines { l[3], l[4] = l[4], l[3]; return l }, []Break{{4, "missing"}, {5, "out of order"}}},
		{"last moved first", func(l lines) lines { return slices.Concat(l[7:], l[:7]) }, []Break{{1, "missing"}, {2, "out of order"}}},
		{"duplicated", func(l lines) lines { return slices.Insert(l, 3, l[2]) }, []Break{{4, "duplicated"}}},
		{"repeated later", func(l lines) lines { return slices.Insert(l, 6, l[1]) }, []Break{{7, "out of order"}}},
		{"garbage inserted", func(l lines) lines { return slices.Insert(l, 3, "hello\n") }, []Break{{4, "not an entry"}}},
		{"garbage in place", func(l lines) lines { return set(l, 3, "{}\n") }, []Break{{4, "not an entry"}}},
		{"garbage appended", func(l lines) lines { return append(l, "hello\n") }, []Break{{9, "not an entry"}}},
		{"blank", func(l lines) lines { return slices.Insert(l, 3, "\n") }, []Break{{4, "blank"}}},
		{"overlong", func(l lines) lines { return slices.Insert(l, 3, strings.Repeat("x", 3*maxLine)+"\n") }, []Break{{4, "exceeds"}}},
		{"CRLF", func(l lines) lines { return lines{strings.ReplaceAll(strings.Join(l, ""), "\n", "\r\n")} }, []Break{{1, "CRLF"}}},
		{"tail cut", func(l lines) lines { return l[:5] }, []Break{{6, "ends at entry 5"}}},
		{"cut like a tear", func(l lines) lines { return set(l, 7, l[7][:40]) }, []Break{{8, "cut short"}, {9, "ends at entry 7"}}},
		{"last newline cut", func(l lines) lines { return set(l, 7, strings.TrimSpace(l[7])) }, []Break{{8, "cut short"}, {9, "ends at entry 7"}}},
		{"zeroed like a tear", func(l lines) lines { return set(l, 7, strings.Repeat("\x00", len(l[7]))) }, []Break{{8, "cut short"}, {9, "ends at entry 7"}}},
		{"emptied", func(lines) lines { return nil }, []Break{{1, "emptied"}}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			x := signedFixture(t, 8)
			x.setLines(tt.edit(x.lines()))
			x.wantBreaks(tt.want...)

			found := x.text()
			x.session(2)
			x.session(2)
			if len(x.verify().Breaks) == 0 {
				t.Error("later writers made the log verify")
			}
			if !strings.HasPrefix(x.text(), found) {
				t.Error("later writers removed evidence")
			}
			if n := len(x.entries(Filter{Types: []string{typeMismatch}})); n > 2 {
				t.Errorf("%d mismatches and damaged lines: each writer added its own", n)
			}
		})
	}
}

func TestTamperingWithEvidence(t *testing.T) {
	tests := []struct {
		name string
		edit func(x *fixture)
		want string
	}{
		{"log removed", func(x *fixture) { check(x.t, x.Store.Remove(FileName)) }, "log was removed"},
		{"checkpoint removed", func(x *fixture) { check(x.t, x.State.Remove(checkpointFile)) }, "checkpoint is missing"},
		{"checkpoint emptied", func(x *fixture) { x.write(x.State, checkpointFile, "") }, "forged or damaged"},
		{"checkpoint edited", func(x *fixture) {
			x.write(x.State, checkpointFile, strings.Replace(x.read(x.State, checkpointFile), "seq 3", "seq 2", 1))
		}, "forged or damaged"},
		{"checkpoint of another key", func(x *fixture) {
			x.write(x.State, checkpointFile, x.read(signedFixture(x.t, 3).State, checkpointFile))
		}, "forged or damaged"},
		{"checkpoint of another store", func(x *fixture) { x.Origin = "other" }, "another store"},
		{"key removed", func(x *fixture) { check(x.t, x.State.Remove(keyFile)) }, "checkpoint is missing"},
		{"key damaged", func(x *fixture) { x.write(x.State, keyFile, "PRIVATE+KEY") }, "checkpoint is damaged"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			x := signedFixture(t, 3)
			tt.edit(x)
			x.wantBreaks(Break{0, tt.want})
			x.session(1)
			x.session(1)
			x.wantBreaks(Break{len(x.lines()) - 2, tt.want})
		})
	}
}

func TestEveryFlippedByteIsABreak(t *testing.T) {
	x := signedFixture(t, 2)
	good := x.text()
	for i := range len(good) {
		bad := []byte(good)
		bad[i] ^= 2
		x.setText(string(bad))
		if n := len(x.verify().Breaks); n < 1 || n > 2 {
			t.Fatalf("byte %d: %d breaks", i, n)
		}
	}
}

func TestRewriteIsNotLaundered(t *testing.T) {
	x := signedFixture(t, 8)
	x.setLines(forge(x.lines(), 3, 5))
	x.session(1)
	x.wantBreaks(Break{9, "not as and where it was signed"})

	// Taking the accusing entry out is one more rewrite.
	x.setLines(forge(x.lines(), 8, 2))
	x.wantBreaks(Break{10, "rewritten"})
	x.session(0)
	x.wantBreaks(Break{11, "found altered"})
}

func TestForgedHeadIsNotSigned(t *testing.T) {
	x := signedFixture(t, 4)
	forged := forge(nil, 0, 5)
	x.addText(forged[4])
	x.session(1)
	x.setLines(slices.Concat(forged[:4], x.lines()[4:]))
	x.wantBreaks(Break{6, "does not follow"})
}

func TestTamperingUnderAWriter(t *testing.T) {
	x := signedFixture(t, 3)
	l := x.open()
	x.addText("junk")
	check(t, l.Append(events(1)...))
	check(t, l.Close())
	x.wantBreaks(Break{4, "not an entry"}, Break{5, "while it was open"})
}

func TestBreaksAreCapped(t *testing.T) {
	x := signedFixture(t, maxBreaks+50)
	x.setText(strings.ReplaceAll(x.text(), "true", "fake"))
	r := x.verify()
	equal(t, "listed", len(r.Breaks), maxBreaks)
	equal(t, "notes", r.Notes, []string{"50 more breaks are not listed"})
}

func TestNothingToVerify(t *testing.T) {
	r := newFixture(t).verify()
	if len(r.Breaks) != 0 || len(r.Notes) != 1 {
		t.Errorf("got %+v, want only a note", r)
	}
}

func TestSymlinkForALog(t *testing.T) {
	x := signedFixture(t, 1)
	check(t, x.Store.Rename(FileName, "other"))
	check(t, x.Store.Symlink("other", FileName))
	x.wantBreaks(Break{0, "not a regular file"})
	if _, err := Open(x.Place); !errors.Is(err, errIrregular) {
		t.Errorf("Open: %v", err)
	}
}

func TestVersion1StillVerifies(t *testing.T) {
	x := newFixture(t)
	check(t, os.CopyFS(x.Store.Name(), os.DirFS("testdata/v1/store")))
	check(t, os.CopyFS(x.State.Name(), os.DirFS("testdata/v1/state")))
	x.wantWhole(4)
	x.session(1)
	x.wantWhole(5)
}

func TestScriptInTheManual(t *testing.T) {
	doc, err := os.ReadFile("../docs/audit.md")
	check(t, err)
	_, script, _ := strings.Cut(string(doc), "```python\n")
	script, _, _ = strings.Cut(script, "```")

	x := signedFixture(t, 4)
	l := x.open()
	check(t, l.Append(Event{Type: "odd", Session: "é\n", Data: map[string]string{"hash": "\xff\u2028"}}))
	run := func() (string, error) {
		out, err := exec.Command("/usr/bin/python3", "-c", script, x.path()).CombinedOutput()
		return string(out), err
	}
	out, err := run()
	equal(t, "output", out, "5 "+string(l.head.hash[:])+"\n")
	check(t, err)

	good := x.lines()
	for _, third := range []string{falsify(good[2]), "", "junk\n"} {
		x.setLines(slices.Concat(good[:2], []string{third}, good[3:]))
		if out, err := run(); err == nil || out != "broken at line 3\n" {
			t.Errorf("with %q: %q, %v", third, out, err)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	const total, batch = 1_000_000, 1000
	x := newFixture(b)
	l := x.open()
	for list := events(batch); l.head.seq < total; {
		check(b, l.Append(list...))
	}
	check(b, l.Close())
	b.SetBytes(l.head.size)
	b.ReportAllocs()
	for b.Loop() {
		x.wantWhole(total)
	}
}
