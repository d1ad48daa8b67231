package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
)

const document = "the only copy\n"

// A hugeDeletion is a mount whose history has the one copy of docs/notes, and twice its target of data.
type hugeDeletion struct {
	*harness.Workspace
	mark harness.ID
}

// hugeDeletions has, for each shape of the data, how it is made and the commands that remove it and the document.
var hugeDeletions = map[string]struct {
	make     string
	commands []string
}{
	"one file":         {`noise data/all 8192`, []string{`rm docs/notes`, `rm -r data`}},
	"in one command":   {`noise data/all 8192`, []string{`rm -r docs data`}},
	"overwritten":      {`noise data/all 8192`, []string{`rm docs/notes`, `echo new > data/all`}},
	"renamed over":     {`noise data/all 8192`, []string{`rm docs/notes`, `echo new > tmp; mv tmp data/all`}},
	"tiny files":       {`for d in $(seq 16); do mkdir data/$d; head -c 512K /dev/urandom | split -b 8K - data/$d/; done`, []string{`rm -r docs data`}},
	"file by file":     {`for i in $(seq 32); do noise data/$i 256; done`, []string{`rm docs/notes`, `for f in data/*; do setsid -w rm $f; done`}},
	"tiny, one by one": {`head -c 8M /dev/urandom | split -b 32K - data/`, []string{`rm docs/notes`, `for f in data/*; do setsid -w rm $f; done`}},
	"saved many times": {`noise data/all 256`, []string{`rm docs/notes`, `for i in $(seq 32); do setsid -w sh -c 'head -c 256K /dev/urandom > data/all'; done`}},
}

func newHugeDeletion(t *testing.T, shape string, settings ...string) hugeDeletion {
	w := harness.New(t)
	w.Tolerate("WARN")
	w.Sh(harness.Noise + `git init -q; echo old > main; git add main; git commit -qm first; mkdir data docs; ` + hugeDeletions[shape].make)
	w.Write("docs/notes", document)
	w.Mount()
	w.Set(append([]string{"max_size 4MiB"}, settings...)...)
	h := hugeDeletion{w, w.Mark()}
	for _, command := range hugeDeletions[shape].commands {
		w.Sh(command)
	}
	w.Mark()
	return h
}

func (h hugeDeletion) bringsBackTheDocument() {
	h.ExpectConsistent()
	h.Rollback(h.mark, "docs/notes")
	h.Holds("docs/notes", document)
}

func eachHugeDeletion(t *testing.T, test func(t *testing.T, shape string)) {
	for shape := range hugeDeletions {
		t.Run(shape, func(t *testing.T) { test(t, shape) })
	}
}

func TestWorkGoesOnAndIsCapturedAfterAHugeDeletion(t *testing.T) {
	h := newHugeDeletion(t, "one file")
	before, mark := h.Manifest(), h.Mark()
	h.Sh(`echo new > main; git commit -qam second; echo newer > tmp; mv tmp main`)
	h.Did(`echo newest > main`)
	h.Undo()
	h.Holds("main", "newer\n")
	if c := h.Collect(); !c.OverLimit || len(c.Gone) > 0 || c.Pruned > 0 {
		t.Errorf("without --force: %+v", c)
	}
	if warnings := h.Space().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "gc --drop "+h.Path("data/all")) {
		t.Errorf("status says %q", warnings)
	}
	h.RoundTrip(mark, before)

	if c := h.Collect("--drop", "data"); c.Named() != "data/all:requested" || c.OverLimit || c.Pruned > 0 || len(h.Space().Warnings) > 0 {
		t.Errorf("with --drop: %+v, and status says %+v", c, h.Space())
	}
	if audited := h.Audited("drop"); len(audited) != 1 || !strings.Contains(audited[0], `"data/all"`) {
		t.Errorf("the audit log has %q", audited)
	}
	h.Kill()
	h.Mount()
	h.bringsBackTheDocument()
	if r := h.RollbackNaming(h.mark, "data/all", ""); !strings.Contains(r.Problems[0].Reason, "dropped from history") {
		t.Errorf("%+v", r)
	}
	if o := h.Try("cat", h.mark.String(), "data/all"); o.Code != 1 || o.Stdout != "" {
		t.Error(o)
	}
}

func TestAChangeLargerThanTheTargetIsCaptured(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`noise emptied 2048; noise replaced 2048; noise poked 2048`)
	w.Tolerate("WARN")
	w.Set("max_size 1MiB")
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`: > emptied; echo new > tmp; mv tmp replaced; dd if=/dev/zero of=poked bs=1M count=2 conv=notrunc status=none`)
	w.Collect()
	w.RoundTrip(mark, before)
}

func TestForcedGCDropsTheBulkyAndNamesIt(t *testing.T) {
	eachHugeDeletion(t, func(t *testing.T, shape string) {
		h := newHugeDeletion(t, shape)
		dry := h.Collect("--force", "--dry-run")
		if size := h.Space().Size; size < 7*harness.MiB || len(h.Audited("drop")) > 0 || dry.OverLimit {
			t.Fatalf("the dry run says %+v, and leaves %d bytes", dry, size)
		}
		c := h.Collect("--force")
		if c.OverLimit || c.Pruned > 0 || len(c.Gone) == 0 || strings.Contains(c.Named(), "docs") {
			t.Errorf("%+v", c)
		}
		for _, gone := range c.Gone {
			if gone.Reason != "bulky" || !strings.HasPrefix(gone.Path, "data/") || shape != "tiny files" && !strings.Contains(dry.Named(), gone.Path+":") {
				t.Errorf("%+v is gone, after a dry run that named %s", gone, dry.Named())
			}
		}
		h.bringsBackTheDocument()
	})
}

func TestTheDaemonDropsTheBulkyAndKeepsTheOlderDocument(t *testing.T) {
	eachHugeDeletion(t, func(t *testing.T, shape string) {
		t.Parallel()
		h := newHugeDeletion(t, shape, "min_age 0")
		if !harness.Soon(func() bool { return h.Space().Size <= 4*harness.MiB }) {
			t.Fatalf("history is %+v", h.Space())
		}
		h.bringsBackTheDocument()
	})
}

func TestAYoungHugeDeletionDoesNotPushOutOldSmallWork(t *testing.T) {
	t.Parallel()
	// Beside the second there is room for some of the old, so pruning would reach the target.
	for _, kib := range []int{8192, 3900} {
		t.Run(fmt.Sprint(kib), func(t *testing.T) {
			t.Parallel()
			w := harness.MountedWith(t, harness.Noise+fmt.Sprintf(`mkdir docs; for i in $(seq 8); do noise docs/$i 48; done; noise data %d`, kib))
			w.Tolerate("WARN")
			before, mark := w.Manifest(), w.Mark()
			w.Sh(`for f in docs/*; do setsid -w rm $f; done`)
			w.Mark()
			time.Sleep(6 * time.Second)
			w.Set("max_size 4MiB", "min_age 6s")
			w.Sh(`rm data`)

			if c := w.Collect(); len(c.Gone) > 0 || c.Pruned > 0 {
				t.Fatalf("%+v", c)
			}
			if !harness.Soon(func() bool { return len(w.Audited("drop")) > 0 }) {
				t.Fatalf("history is still %+v", w.Space())
			}
			w.RollbackNaming(mark, "data", "")
			w.Same("after the rollback", before.Without("data").WithoutTimes(), w.Manifest().WithoutTimes())
		})
	}
}

func TestForcedGCStopsWhenItHasEnough(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`noise middling 3500; noise largest 6144; yes | head -c 12M > compressible`)
	before, mark := w.Manifest(), w.Mark()
	for _, name := range []string{"middling", "largest", "compressible"} {
		w.Sh(`rm ` + name)
	}
	w.Unmount()

	out := w.Run("gc", "--force", "--max-size", "4MiB", "--dry-run")
	if !strings.Contains(out, "largest") || strings.Contains(out, "middling") || strings.Contains(out, "compressible") {
		t.Errorf("the dry run says %q", out)
	}
	if out := w.Run("gc", "--force", "--max-size", "4MiB"); !strings.Contains(out, "for good") || !strings.Contains(out, "largest") {
		t.Errorf("gc says %q", out)
	}
	w.RollbackNaming(mark, "largest", "")
	w.Same("after the rollback", before.Without("largest").WithoutTimes(), w.Manifest().WithoutTimes())
}

func TestPruningNamesWhatItTakes(t *testing.T) {
	w := harness.MountedWith(t, `echo one > first; echo two > second`)
	w.Sh(`rm first`)
	w.Sh(`rm second`)
	for _, flags := range [][]string{{"--dry-run"}, nil} {
		if c := w.Collect(append(flags, "--force", "--max-snapshots", "1")...); c.Named() != "first:oldest" || c.Pruned != 1 || c.First != 2 {
			t.Errorf("with %q: %+v", flags, c)
		}
	}
}

func TestDroppingASnapshotKeepsTheOthers(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		w.Sh(harness.Noise + `noise early 64; noise deleted 2048; noise rewritten 2048; cp deleted late`)
		w.Mount()
		early, late, mark := w.Read("early"), w.Read("late"), w.Mark()
		w.Sh(`rm early`)
		bulky := w.Did(`rm deleted; echo new > rewritten`)
		w.Sh(`rm late`)
		maybeUnmount()
		w.Collect() // after which the last file shares its blobs with one that goes

		for _, flags := range [][]string{{"--dry-run"}, nil} {
			c := w.Collect(append(flags, "--drop-snapshot", bulky.String())...)
			if c.Named() != "deleted:requested rewritten:requested" || c.After > 3*harness.MiB {
				t.Errorf("with %q: %+v", flags, c)
			}
		}
		w.ExpectConsistent()
		w.RollbackNaming(mark, "deleted rewritten", "")
		w.Holds("early", early)
		w.Holds("late", late)
		w.Holds("rewritten", "new\n")
	})
}

func TestDropTakesOnlyWhatItIsGiven(t *testing.T) {
	w := harness.MountedWith(t, `mkdir data; echo 1 | tee data/a data.txt a,b a b > /dev/null`)
	mark := w.Mark()
	w.Sh(`rm -r data data.txt a,b a b`)
	for _, refused := range []struct {
		code int
		args string
	}{
		{1, "--drop dat"}, {1, "--drop data --drop nothing"}, {2, "--drop ."}, {1, "--drop-snapshot 99"}, {1, "--drop-snapshot " + mark.String()},
		{2, "--drop-snapshot x"}, {2, "--drop data --max-size 1"}, {2, "--drop data --drop-snapshot 2"}, {2, "--drop ../outside"},
	} {
		if o := w.Try(strings.Fields("gc " + refused.args)...); o.Code != refused.code {
			t.Error(o)
		}
	}
	w.Collect("--drop", "data/", "--drop", w.Path("a,b"))
	w.RollbackNaming(mark, "a,b data/a", "")
}
