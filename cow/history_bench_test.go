package cow

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
)

// keeperGone is how long it takes for the next query to need a keeper of its own.
const keeperGone = 700 * time.Millisecond

// cpuTime counts the keepers of the index too.
func cpuTime() (total time.Duration) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		_ = unix.Getrusage(who, &usage) // it fails only for another who
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkLongHistory asks about a file that changed in the first snapshot and the last, while each
// one between made or removed a file beside it, and every fiftieth wrote to another.
func BenchmarkLongHistory(t *testing.B) {
	for _, snapshots := range []int{100, 100_000} {
		b := newBench(t, map[string]string{"rare": "original", "often": "original"})
		b.write("rare", "first")
		for i := 2; i < snapshots; i++ {
			must(t, b.End(&Cause{Key: "test"}))
			if i%50 == 0 {
				b.write("often", fmt.Sprint(i))
			}
			b.change(func(tx *Tx) error {
				if i%2 == 1 {
					return tx.Remove(b.name(fmt.Sprint("file", i-1)), false)
				}
				n, err := tx.Make(b.name(fmt.Sprint("file", i)), Spec{Mode: unix.S_IFREG | 0o644}, new(unix.Stat_t))
				if err == nil {
					tx.Release(n)
				}
				return err
			})
		}
		b.write("rare", "last")
		b.mark()
		for more := true; more; {
			var err error
			more, err = b.Index.Flush(index.Idle)
			must(t, err)
		}
		b.whileClosed(func() {})
		log := func(path string) error {
			touching, err := b.History.Touching(path)
			must(t, err)
			ids := slices.Sorted(maps.Keys(touching))
			slices.Reverse(ids)
			page, err := b.Index.Pick(ids[:min(2, len(ids))])
			history.NewCounts(b.History).Net(page)
			return err
		}
		for _, query := range []struct {
			name string
			run  func() error
		}{
			{"log rare", func() error { return log("rare") }},
			{"log often", func() error { return log("often") }},
			{"cat rare", func() error { return b.History.Cat(io.Discard, 1, "rare") }},
			{"cat often", func() error { return b.History.Cat(io.Discard, 1, "often") }},
		} {
			t.Run(fmt.Sprint(query.name, "/", snapshots), func(t *testing.B) {
				before := cpuTime()
				for t.Loop() {
					must(t, query.run())
					t.StopTimer()
					time.Sleep(keeperGone)
					t.StartTimer()
				}
				t.ReportMetric((cpuTime()-before).Seconds()*1000/float64(t.N), "cpu-ms/op")
			})
		}
	}
}
