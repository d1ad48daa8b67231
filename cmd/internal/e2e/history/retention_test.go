package history

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

// A past is a mount with marks, each followed by a command that adds about 1 MiB to history.
type past struct {
	*harness.Workspace
	t      *testing.T
	marks  []harness.ID
	states []manifest.Manifest
}

func newPast(t *testing.T) *past {
	p := &past{Workspace: harness.New(t), t: t}
	p.Sh(harness.Noise + `noise rewritten 512; noise replaced 512; seq 9000 > poked; mkdir dir`)
	p.Mount()
	return p
}

func (p *past) grow(rounds int) {
	for range rounds {
		p.marks, p.states = append(p.marks, p.Mark()), append(p.states, p.Manifest())
		p.Sh(harness.Noise + poke + fmt.Sprintf(`noise rewritten 512; noise tmp 512; mv tmp replaced; poke poked %d; rm -f dir/*; echo text > dir/%[1]d`, len(p.marks)*3000))
	}
	p.Mark()
}

// expectPruned checks that history begins at or before mark i, and is whole from there on, also after a crash.
func (p *past) expectPruned(i int) {
	p.t.Helper()
	p.Set("min_age 1d")
	first := p.Space().First
	if log := p.Log(0); first == 1 || first > p.marks[i] || log[0].ID != first {
		p.t.Fatalf("history begins with %d, the log with %d, and mark %d should be kept", first, log[0].ID, p.marks[i])
	}
	if o := p.Try("rollback", (first - 1).String()); o.Code != 1 || !strings.Contains(o.Stderr, "pruned") {
		p.t.Error(o)
	}
	if audited := p.Audited("prune"); len(audited) == 0 || !strings.Contains(audited[len(audited)-1], fmt.Sprintf(`"to":%d,`, first-1)) {
		p.t.Errorf("the audit log has %q", audited)
	}
	for i > 0 && p.marks[i-1]+1 >= first { // a mark and the command after it begin with the same tree
		i--
	}
	p.Kill()
	p.Mount()
	p.ExpectConsistent()
	p.Unmount()
	p.Mount()
	p.RoundTrip(first, p.states[i])
	p.ExpectConsistent()
}

func (p *past) awaitFirst(id harness.ID) {
	p.t.Helper()
	if !harness.Soon(func() bool { return p.Space().First >= id }) {
		p.t.Fatalf("history is still %+v", p.Space())
	}
}

func TestGCPrunesByNumber(t *testing.T) {
	p := newPast(t)
	p.grow(5)
	if c := p.Collect("--max-snapshots", "5"); c.Pruned != 0 || !c.OverLimit {
		t.Fatalf("without --force: %+v", c)
	}
	if c := p.Collect("--max-snapshots", "5", "--force"); c.Pruned != 6 || c.First != p.marks[3] || c.OverLimit || c.After > 3*harness.MiB {
		t.Fatalf("with --force: %+v", c)
	}
	p.expectPruned(3)
}

func TestGCDropsTheOldestOfEqualBulkWhileUnmounted(t *testing.T) {
	p := newPast(t)
	p.grow(6)
	p.Unmount()
	if c := p.Collect("--max-size", "4MiB", "--force"); c.Before < 6*harness.MiB || c.After > 4*harness.MiB || c.OverLimit {
		t.Fatalf("%+v", c)
	}
	if size := total(storeUsage(p.Workspace)) - p.AwaitBaseline().Size; size > 4*harness.MiB {
		t.Errorf("history takes %d bytes", size)
	}
	p.Mount()
	p.ExpectConsistent()
	p.RoundTrip(p.marks[4], p.states[4])
}

func TestTheDaemonPrunesByNumber(t *testing.T) {
	t.Parallel()
	p := newPast(t)
	p.Set("min_age 0", "max_snapshots 5")
	p.grow(5)
	p.awaitFirst(p.marks[3])
	p.expectPruned(3)
}

func TestTheDaemonMeetsTheSizeAndRefusesNothing(t *testing.T) {
	t.Parallel()
	p := newPast(t)
	p.Set("min_age 0", "max_size 5MiB")
	p.Tolerate("WARN")
	p.grow(9)
	if !harness.Soon(func() bool { return p.Space().Size <= 5*harness.MiB }) {
		t.Errorf("history is %+v", p.Space())
	}
	p.Set("min_age 1d")
	p.ExpectConsistent()
	p.RoundTrip(p.marks[7], p.states[7])
}

func TestWithNothingBulkyTheOldestSnapshotsGo(t *testing.T) {
	p := newPast(t)
	p.Sh(harness.Noise + `for i in $(seq 0 29); do mkdir -p dir$((i % 3)); noise dir$((i % 3))/$i 48; done`)
	for i := range 30 {
		p.marks, p.states = append(p.marks, p.Mark()), append(p.states, p.Manifest())
		p.Sh(fmt.Sprintf(`rm dir%d/%d`, i%3, i))
	}
	if c := p.Collect("--max-size", "1MiB"); c.Pruned != 0 {
		t.Fatalf("without --force: %+v", c)
	}
	if c := p.Collect("--max-size", "1MiB", "--force"); c.Dropped != 0 || c.OverLimit || c.After < 900*harness.KiB {
		t.Fatalf("with --force: %+v", c)
	}
	p.expectPruned(12)
}

func TestNothingIsPrunedInVain(t *testing.T) {
	t.Parallel()
	w := harness.MountedWith(t, harness.Noise+`noise notes 100; for i in $(seq 40); do noise $i 48; done`)
	notes, mark := w.Read("notes"), w.Mark()
	w.Sh(`rm notes`)
	w.Mark()
	const minAge = 15 * time.Second // what follows must still be young at the gc, on a busy machine too
	time.Sleep(minAge)
	w.Set("min_age " + minAge.String())
	w.Sh(`for i in $(seq 40); do setsid -w rm $i; done`)

	if c := w.Collect("--max-size", "1MiB"); c.Pruned != 0 || len(c.Gone) > 0 || !c.OverLimit {
		t.Errorf("%+v", c)
	}
	w.Rollback(mark, "notes")
	w.Holds("notes", notes)
}

func TestTheDaemonPrunesByAge(t *testing.T) {
	t.Parallel()
	p := newPast(t)
	p.Set("min_age 0", "max_age_days 0.00002") // under two seconds
	p.grow(2)
	p.awaitFirst(p.Space().Last + 1)
	p.Set("max_age_days 1")
	p.grow(2)
	p.expectPruned(2)
}

func TestIDsAreNotUsedAgainAfterEverythingIsPruned(t *testing.T) {
	p := newPast(t)
	for _, restart := range []func(){p.Unmount, p.Kill} {
		p.grow(1)
		last := p.Space().Last
		if c := p.Collect("--force", "--max-size", "1"); c.First != last+1 || c.After > 64*harness.KiB || len(p.Log(0)) != 0 {
			t.Fatalf("after %d: %+v", last, c)
		}
		restart()
		p.Mount()
		if id := p.Mark(); id != last+1 {
			t.Errorf("snapshot %d follows %d", id, last)
		}
		p.ExpectConsistent()
	}
	p.grow(1)
	p.RoundTrip(p.marks[2], p.states[2])
}

func TestAFloodOfTinyCommandsLeavesYoungHistory(t *testing.T) {
	w := harness.New(t)
	w.Sh(`mkdir src; seq 9000 > src/main`)
	w.Mount()
	w.Set("max_snapshots 10")
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm -rf src`)
	w.Sh(`for i in $(seq 300); do setsid -w touch tiny; done`)

	if c := w.Collect(); c.Pruned != 0 || !c.OverLimit || len(w.Log(0)) < 300 {
		t.Errorf("%+v, with %d snapshots", c, len(w.Log(0)))
	}
	w.RoundTrip(mark, before)
}

func TestPruningKeepsWhatAnOlderCommandChangedLater(t *testing.T) {
	w := harness.New(t)
	w.Sh(`seq 9000 | tee early late > deleted`)
	w.Mount()
	older, younger := w.Worker(), w.Worker()
	older.Must(overwrite("early"))
	want := w.Manifest()
	younger.Must(overwrite("early"))
	older.Must(overwrite("late"), worker.Op{Kind: worker.Unlink, Path: "deleted"})

	c := w.Collect("--force", "--max-snapshots", "1")
	if c.Pruned != 1 {
		t.Fatalf("%+v", c)
	}
	w.ExpectConsistent()
	w.RoundTrip(c.First, want)
}

func overwrite(path string) worker.Op {
	return worker.Op{Kind: worker.Write, Path: path, Data: []byte(rand.Text())}
}
