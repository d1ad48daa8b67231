//go:build root

package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

var faultCuts = flag.Int("fault.cuts", 8, "how many times to cut the power")

// An outage is a workload on a disk of its own, which ends in a power cut.
type outage struct {
	*workload
	injector *harness.Injector
	strict   bool
	first    harness.ID // at which all was on the disk
	whole    bool       // no record that matters can have been lost
}

func TestAPowerCutKeepsWhatIsPromisedAndNamesTheRest(t *testing.T) {
	eachSeed(t, *faultCuts, 1, func(t *testing.T, seed uint64, _ int) {
		w := harness.New(t)
		mkfs := []string{"mkfs.ext4", "mkfs.xfs"}[seed%2]
		w.UseDisk(512*harness.MiB, mkfs, "-q")
		w.Tolerate("WARN")
		w.Tolerate("ERROR")
		o := &outage{workload: newWorkload(t, w, seed), injector: w.Injector(), strict: seed/2%2 == 1}
		o.note("%s, strict: %v", mkfs, o.strict)
		o.prepare()

		ways := []func(){o.duringWrites, o.duringACommand, o.afterAnFsync, o.duringWrites, o.afterAWhile}
		ways[seed%uint64(len(ways))]()
		o.checkHistory()
	})
}

func (o *outage) prepare() {
	w := o.w
	w.Write(untouchedFile, "old")
	o.now = w.Manifest()
	o.injector.Mount()
	if o.strict {
		w.Set("durability strict")
	}
	w.Free() // which flushes
	o.first = w.Mark()
	o.observe()
	for range o.rng.IntN(3) {
		o.work(20)
		o.observe()
	}
	o.pause()
	w.Mark()
	o.observe()
}

// pause sometimes gives the work of the background its turn.
func (o *outage) pause() {
	if o.rng.IntN(3) == 0 {
		time.Sleep(time.Duration(o.rng.IntN(1500)) * time.Millisecond)
	}
}

// cut may first commit the filesystem's own journal, as any program's fsync would, and
// so keep changes whose records are not yet written.
func (o *outage) cut(commit bool) {
	if commit {
		file, err := os.OpenFile(o.w.Outside("disk/bystander"), os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
		if err == nil {
			_, err = file.WriteString("x")
			file.Close()
		}
		if err != nil {
			o.t.Error(err)
		}
	}
	if err := o.w.CutPower(); err != nil {
		o.t.Error(err)
	}
}

// during cuts the power at one of the first calls of some work, or else after it.
func (o *outage) during(calls int, work func()) {
	commit := o.rng.IntN(3) > 0
	o.injector.Arm(harness.Fault{After: o.rng.IntN(calls), First: func() { o.cut(commit) }})
	work()
	_, injected := o.injector.Disarm()
	o.note("cut at %q, commit: %v", injected, commit)
	if len(injected) == 0 {
		o.cut(commit)
	}
	o.w.Reboot()
}

func (o *outage) duringWrites() { o.during(200, func() { o.work(60) }) }

func (o *outage) duringACommand() {
	o.work(30)
	o.observe()
	o.w.Mark()
	o.observe()
	args := [][]string{{"rollback", o.first.String()}, {"undo"}, {"gc"}}[o.rng.IntN(3)]
	o.note("%q", args)
	o.during(120, func() { o.w.Try(args...) })
}

func (o *outage) afterAnFsync() {
	o.work(30)
	o.w.Worker().Must(
		worker.Op{Kind: worker.Open, Path: untouchedFile, Flags: unix.O_RDWR, Slot: 1, Data: []byte("newer")}, worker.Op{Kind: worker.Sync, Slot: 1})
	o.cut(false)
	o.w.Reboot()
	o.w.Holds(untouchedFile, "newer")
	o.whole = true
}

// afterAWhile asks for nothing: the audit log shows that the journal was synced by itself.
func (o *outage) afterAWhile() {
	audited := len(o.w.Audited("snapshot"))
	o.work(30)
	if !harness.Soon(func() bool { return len(o.w.Audited("snapshot")) > audited }) {
		o.t.Fatal("the journal is not synced")
	}
	o.cut(false)
	o.w.Reboot()
	o.whole = true
}

func (o *outage) checkHistory() {
	w := o.w
	w.Mount()
	o.verify()
	if newest := w.Newest(); newest < o.newest {
		o.t.Fatalf("history ends with %d, and had the mark %d", newest, o.newest)
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(o.trees))) {
		out := w.Try("rollback", id.String(), "--json")
		var report harness.Remarked
		if json.Unmarshal([]byte(out.Stdout), &report) != nil || out.Code != min(len(report.Problems), 1) {
			o.t.Fatal(out)
		}
		o.note("rollback to %d: %q", id, report.Problems.Paths())
		want, got := o.trees[id], w.Manifest()
		if wrong := unnamed(want, got, report.Problems); len(wrong) > 0 {
			w.Same(fmt.Sprintf("after the rollback to %d, with no word of %q", id, wrong), want, got)
		}
		switch {
		case id != o.first:
		case o.whole:
			w.Same("with every record on the disk", want, got)
		case o.strict:
			w.Same("in strict mode", contentsOf(want, want), contentsOf(got, want))
		}
	}
	o.verify()
}

// contentsOf keeps the files that among has too, and leaves out what a new name changes.
func contentsOf(tree, among manifest.Manifest) (kept manifest.Manifest) {
	for _, e := range tree {
		if _, found := among.Find(e.Path); found {
			e.Links, e.SameAs = 0, ""
			if e.IsDir() {
				e.Mtime = 0
			}
			kept = append(kept, e)
		}
	}
	return kept
}

// unnamed returns the paths that differ, and that no problem accounts for. A folder accounts
// for what is in it, but the top only for the names that come and go there.
func unnamed(want, got manifest.Manifest, problems harness.Remarks) (paths []string) {
	named := map[string]bool{}
	for _, problem := range problems {
		named[problem.Path] = true
	}
	isNamed := func(name string) bool {
		return named[name] || named[strconv.Quote(name)]
	}
	for _, e := range slices.Concat(want, got) {
		a, wanted := want.Find(e.Path)
		b, there := got.Find(e.Path)
		a.Links, b.Links, a.SameAs, b.SameAs = 0, 0, "", "" // the other name is one that comes or goes
		if a.IsDir() && b.IsDir() && slices.ContainsFunc(got, func(c manifest.Entry) bool { return path.Dir(c.Path) == e.Path && isNamed(c.Path) }) {
			a.Mtime = b.Mtime
		}
		excused := a == b || wanted != there && isNamed(".") && !inBoth(want, got, strings.Split(e.Path, "/")[0])
		for name := e.Path; name != "." || e.Path == "."; name = path.Dir(name) {
			excused = excused || isNamed(name)
			if name == "." {
				break
			}
		}
		if !excused && !slices.Contains(paths, e.Path) {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

func inBoth(a, b manifest.Manifest, path string) bool {
	_, inA := a.Find(path)
	_, inB := b.Find(path)
	return inA && inB
}
