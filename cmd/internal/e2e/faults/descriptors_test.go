package faults

import (
	"fmt"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestAHistoryOfDeepFoldersFitsALowDescriptorLimit(t *testing.T) {
	w := harness.New(t)
	w.FileLimit = 64 // what the daemon sets aside for itself and for starting its children, so none is left for folders
	w.Sh(`for d in $(seq 100); do mkdir deep; echo $d > deep/file; ln deep/file deep/hardlink; cd deep; done`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`find . -name file -exec sed -i s/$/0/ {} +; rm -r deep/deep`)
	w.Collect()
	w.RoundTrip(mark, before)
	w.ExpectConsistent()
}

// The limit falls under a daemon that has planned for more.
func TestADaemonThatRunsOutOfDescriptorsLosesNothing(t *testing.T) {
	w := harness.New(t)
	w.Tolerate("WARN")
	w.Tolerate("ERROR")
	o := newWorkload(t, w, *faultSeed)
	w.Mount()
	for _, limit := range []uint64{3, 20, 24, 28} {
		w.Mark()
		o.observe()
		lift := w.LimitDescriptors(limit)
		o.work(60)
		lift()
		o.observe()
		o.note("with %d descriptors", limit)
		o.verify()
	}
	o.rollBackToAll()
}

func TestCachedDescriptorsGiveWayToThoseThatARollbackNeeds(t *testing.T) {
	w := harness.New(t)
	for i := range 200 {
		w.Write(fmt.Sprintf("%d/file", i), "old")
	}
	w.Mount()
	w.Tolerate("ERROR")
	before, mark := w.Manifest(), w.Mark()
	w.LimitDescriptors(64)
	w.Sh(`for d in *; do echo new > $d/file; echo new > $d/added; done`)
	w.Collect()
	w.RoundTrip(mark, before)
}
