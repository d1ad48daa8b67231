package e2e

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

func TestRegenerablePreImagesGoFirstAndARollbackSaysSo(t *testing.T) {
	w := harness.New(t)
	w.Sh(noise + `mkdir -p src web/node_modules/lib; noise src/main 1024; noise web/node_modules/lib/deleted 2048; noise web/node_modules/rewritten 2048`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm -r src`)
	w.Sh(`rm -r web/node_modules/lib; echo new > web/node_modules/rewritten`)
	if top := w.Room("--usage").Usage[0]; top.Path != "web/node_modules/" || !top.Regenerable || top.Size < 4*mib {
		t.Errorf("the largest part is %+v", top)
	}
	if c := w.Collect(); c.Evicted != 0 {
		t.Fatalf("with room to spare: %+v", c)
	}

	if c := w.Collect("--max-size", "2MiB", "--force"); c.Pruned != 0 || c.Evicted == 0 || c.After > 2*mib {
		t.Fatalf("under pressure: %+v", c)
	}
	if audited := w.Audited("evict"); len(audited) != 1 || !strings.Contains(audited[0], "web/node_modules") {
		t.Errorf("the audit log has %q", audited)
	}
	w.Sound()
	for _, problem := range w.RollbackNaming(mark, "web/node_modules/lib/deleted web/node_modules/rewritten", "").Problems {
		if !strings.Contains(problem.Reason, "regenerable") {
			t.Errorf("%+v", problem)
		}
	}
	w.Same("after the rollback", before.Without("deleted", "rewritten"), w.Manifest().Without("rewritten"))
	w.Holds("web/node_modules/rewritten", "new\n")
}

func TestADayOfBuildsDoesNotFillTheStore(t *testing.T) {
	w := harness.New(t)
	w.Sh(noise + `mkdir out; noise main 512; noise out/program 1024`)
	w.Mount()
	w.Set("max_size 4MiB", "regenerable out")
	old, mark := w.Read("main"), w.Mark()
	w.Sh(`rm main`)
	for range 10 {
		w.Sh(noise + `noise out/program 1024`)
	}

	if room := w.Room(); room.Size > 4*mib || room.First != mark {
		t.Errorf("history is %+v", room)
	}
	w.Rollback(mark, "main")
	w.Holds("main", old)
}

func TestWhatCameIntoARegenerableFolderFromElsewhereIsNotEvicted(t *testing.T) {
	for name, scripts := range map[string][]string{
		"moved":             {`mv src/main node_modules/`, `rm src/other node_modules/main`},
		"in its folder":     {`mv src node_modules/`, `mv node_modules/src node_modules/lib`, `echo new > node_modules/lib/main`},
		"in a new folder":   {`mkdir tmp; mv src tmp/; mv tmp node_modules/`, `rm -r node_modules/tmp`},
		"renamed to match":  {`mv src target`, `rm -r target`},
		"linked":            {`ln src/main node_modules/; rm src/main`, `rm node_modules/main`},
		"written by a link": {`ln src/main node_modules/; mv src/main src/moved`, `echo new > node_modules/main`},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(noise + `mkdir src node_modules; noise src/main 64; noise src/other 64; noise node_modules/package 64`)
			w.Mount()
			before, mark := w.Manifest(), w.Mark()
			for _, script := range append(scripts, `rm node_modules/package`) {
				w.Sh(script)
			}

			if c := w.Collect("--max-size", "1"); c.Evicted != 1 {
				t.Errorf("%+v", c)
			}
			w.RollbackNaming(mark, "node_modules/package", "")
			w.Expect("after the rollback", before.Without("package"))
		})
	}
}

func TestAtItsLimitHistoryWarnsThenRefusesAndCanBeFreed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Sh(noise + `mkdir data; noise data/first 3500; noise second 1024; noise third 1024`)
	w.Mount()
	w.Set("max_size 4MiB")
	before, mark, p := w.Manifest(), w.Mark(), w.Worker()
	awaitLevel := func(level, warning string) {
		t.Helper()
		if room := w.Room(); len(room.Warnings) != 1 || !strings.Contains(room.Warnings[0], warning) || room.Usage[0].Path != "data/first" {
			t.Errorf("status says %+v", room)
		}
		if !soon(func() bool {
			return slices.ContainsFunc(w.Audited("store.pressure"), func(data string) bool { return strings.Contains(data, level) })
		}) {
			t.Errorf("the audit log has %q", w.Audited("store.pressure"))
		}
	}
	w.Tolerate("WARN")
	w.Tolerate("ERROR") // each refusal
	if room := w.Room(); len(room.Warnings) > 0 {
		t.Errorf("status says %+v", room)
	}

	w.Sh(`echo new > data/first; echo new > tmp`)
	awaitLevel("tight", "near chronicle.max_size")

	tight := w.Manifest()
	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "second"})
	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Open, Path: "second", Flags: unix.O_WRONLY | unix.O_TRUNC})
	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Rename, Path: "tmp", To: "second"})
	w.Expect("after the refusals", tight)
	awaitLevel("full", "at chronicle.max_size")

	w.Sh(`rm third; echo more >> second; echo new > added`)
	full := w.Manifest()
	p.Refused(unix.ENOSPC, overwrite("second"))
	w.Expect("after a refused write", full)
	w.RoundTrip(mark, before)

	w.Sh(`rm data/first third`)
	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "second"})
	if c := w.Collect(); c.Pruned != 0 || !c.OverLimit {
		t.Errorf("without --force: %+v", c)
	}
	if c := w.Collect("--force"); c.OverLimit || len(w.Room().Warnings) > 0 {
		t.Errorf("with --force: %+v, and status says %+v", c, w.Room())
	}
	p.Must(worker.Op{Kind: worker.Truncate, Path: "second"})
	w.Sound()
}

func TestOneRefusedChangeDoesNotLeaveHistoryFull(t *testing.T) {
	w := mountedWith(t, noise+`noise huge 8192; noise large 3500; noise small 4`)
	w.Set("max_size 4MiB")
	w.Tolerate("WARN")
	w.Tolerate("ERROR")
	p := w.Worker()
	warns := func(want string) {
		t.Helper()
		if got := strings.Join(w.Room().Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("status says %q, want %q", got, want)
		}
	}

	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "huge"})
	warns("")
	p.Must(worker.Op{Kind: worker.Truncate, Path: "large"})
	p.Refused(unix.ENOSPC, worker.Op{Kind: worker.Truncate, Path: "huge"})
	warns("at chronicle.max_size")
	p.Must(worker.Op{Kind: worker.Truncate, Path: "small"})
	warns("near chronicle.max_size")
}
