//go:build root

package faults

import (
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

// recommended returns the arguments of the command that a message recommends.
func recommended(t *testing.T, w *harness.Workspace, message string) []string {
	t.Helper()
	found := regexp.MustCompile(`"parallax (gc --drop [^"]*)"`).FindStringSubmatch(message)
	if found == nil || !strings.HasSuffix(found[1], w.Path("data")) {
		t.Fatalf("no way out in %q", message)
	}
	return strings.Fields(found[1])
}

func TestOnAFullDiskTheWayOutIsNamedAndWorks(t *testing.T) {
	const data = `mkdir data; echo only > notes; noise edited 8192; for d in $(seq 20); do mkdir data/$d; head -c 1M /dev/urandom | split -b 16K - data/$d/; done`
	for name, worsen := range map[string]func(*harness.Workspace){
		"mounted":   func(*harness.Workspace) {},
		"unmounted": func(w *harness.Workspace) { w.Unmount(); w.FillDisk() },
		"with a writer that takes all that is freed": func(w *harness.Workspace) {
			for range 6 {
				w.Try("check")
				w.FillDisk()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := onSmallDisk(t, "parallax config set --user baseline.max_size 0; "+data) // or its old copies would be the way out
			w.Tolerate("ERROR")
			mark := w.Mark()
			w.Sh(`rm -r notes data; : > edited`)
			w.Mark()
			w.FillDisk()
			w.Sh(`if echo new > added; then exit 1; fi 2> /dev/null`)

			recommended(t, w, w.Try("rollback", mark.String()).Stderr)
			args := recommended(t, w, strings.Join(w.Space().Warnings, "\n"))
			worsen(w)
			w.Run(args...)
			if !w.Mounted() {
				w.Mount()
			}
			w.Sh(harness.Noise + `noise added 1024; noise added 1024`)
			if warnings := w.Space().Warnings; len(warnings) > 0 {
				t.Errorf("status says %q", warnings)
			}
			w.Rollback(mark, "notes")
			w.Holds("notes", "only\n")
			w.ExpectConsistent()
		})
	}
}

func TestTheWayOutWorksOnARoomyDiskThatFillsAtAStroke(t *testing.T) {
	w := harness.New(t)
	w.UseDisk(1536*harness.MiB, "mkfs.ext4", "-q", "-m", "0", "-b", "4096")
	w.Sh(harness.Noise + `noise data 20480`)
	w.Mount()
	w.Sh(`rm data`)
	w.Unmount()
	w.FillDisk()

	w.Run(recommended(t, w, strings.Join(w.Space().Warnings, "\n"))...)
	if free := w.Free(); free < 10*harness.MiB {
		t.Errorf("the disk has %d bytes", free)
	}
	w.ExpectConsistent()
}

func TestAShortDiskGivesUpTheRegenerableBeforeItRefuses(t *testing.T) {
	w := onSmallDisk(t, harness.NodeProject+`mkdir node_modules; noise node_modules/package 20480; noise large 10240; noise replaced 10240; echo new > tmp`)
	large, mark := w.Read("large"), w.Mark()
	w.Sh(`rm -r node_modules`)
	w.Check(unix.Truncate(w.FillDisk(), w.Stat("../filler").Size-4*harness.MiB))

	p := w.Worker()
	p.Must(worker.Op{Kind: worker.Rename, Path: "tmp", To: "replaced"})
	if audited := w.Audited("evict"); len(audited) > 0 {
		t.Errorf("a rename needs no room, and evicted %q", audited)
	}
	p.Must(worker.Op{Kind: worker.Truncate, Path: "large"})
	w.Rollback(mark, "large")
	w.Holds("large", large)
}

func TestOnADiskThatOthersFilledNoSmallDocumentIsOfferedUp(t *testing.T) {
	w := onSmallDisk(t, `echo only > notes`)
	w.Sh(`rm notes`)
	w.FillDisk()
	if said := strings.Join(w.Space().Warnings, "\n"); !strings.Contains(said, "the disk is full") || strings.Contains(said, "notes") {
		t.Errorf("status says %q", said)
	}
}
