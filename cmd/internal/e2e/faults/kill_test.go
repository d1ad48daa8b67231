package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/opgen"
	"parallax/cmd/internal/e2e/worker"
)

var (
	killSeed   = flag.Uint64("kill.seed", 1, "the seed of the tests that kill the daemon")
	killRounds = flag.Int("kill.rounds", 4, "how many times each of those tests kills it")
)

func TestMountClearsADeadMountWithAProcessInside(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`echo new > file`)
	after, log, shell := w.Manifest(), w.Log(0), w.Worker()

	w.Kill()
	shell.Refused(unix.ENOTCONN, worker.Op{Kind: worker.Mkdir, Path: "unprotected", Mode: 0o755})
	if state := w.Status().State; state != "dead" {
		t.Errorf("the state is %q", state)
	}
	if o := w.Try("log"); o.Code != 1 || !strings.Contains(o.Stderr, "hint:") {
		t.Errorf("want an error with a hint, got %v", o)
	}

	w.Mount()
	w.Expect("after mounting again", after)
	got := w.Log(0)
	for i, want := range log {
		if i >= len(got) || got[i].ID != want.ID || got[i].Command != want.Command || got[i].Open {
			t.Fatalf("log is %+v, want %+v, all closed", got, log)
		}
	}
	w.Verify()
	w.RoundTrip(mark, before)
}

func TestUnmountClearsADeadMount(t *testing.T) {
	w := harness.New(t)
	w.Write("file", "old")
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm file; echo new > other`)
	after := w.Manifest()

	w.Kill()
	w.Unmount()
	w.Expect("beneath the dead mount", after)
	w.RoundTrip(mark, before)
}

// randomWriter changes one folder of the project until the mount dies. Each of its
// operations reaches the daemon as a single change.
type randomWriter struct {
	dir   string
	rng   *rand.Rand
	files []string
	born  int

	acknowledged []worker.Op
	unanswered   worker.Op
}

func (s *randomWriter) next() worker.Op {
	i := s.rng.IntN(len(s.files))
	file := s.files[i]
	s.born++
	fresh := fmt.Sprint("new", s.born)
	switch roll := s.rng.IntN(12); {
	case roll < 3:
		return worker.Op{Kind: worker.Write, Path: file, Off: harness.Block * s.rng.Int64N(8), Data: opgen.Bytes(s.rng, harness.Block)}
	case roll < 5: // sizes stay multiples of 512, so that no append spans two pages
		return worker.Op{Kind: worker.Append, Path: file, Data: opgen.Bytes(s.rng, 512)}
	case roll < 6:
		return worker.Op{Kind: worker.Truncate, Path: file, Len: 512 * s.rng.Int64N(64)}
	case roll < 7:
		s.files[i] = fresh
		return worker.Op{Kind: worker.Rename, Path: file, To: fresh}
	case roll < 8:
		s.files = append(s.files, fresh)
		return worker.Op{Kind: worker.Link, Path: file, To: fresh}
	case roll < 10 || len(s.files) < 8:
		s.files = append(s.files, fresh)
		return worker.Op{Kind: worker.Open, Path: fresh, Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o644}
	default:
		s.files = append(s.files[:i], s.files[i+1:]...)
		if roll == 10 {
			return worker.Op{Kind: worker.Unlink, Path: file}
		}
		return worker.Op{Kind: worker.Rename, Path: file, To: s.files[s.rng.IntN(len(s.files))]}
	}
}

// check replays on the plain directory what the daemon acknowledged. The one
// operation that it left unanswered may have happened or not.
func (s *randomWriter) check(w *harness.Workspace) {
	dir := filepath.Join(w.Plain, s.dir)
	plain := w.WorkerIn(dir)
	defer plain.Stop()
	plain.Must(s.acknowledged...)
	got := w.ManifestOf(w.Path(s.dir)).WithoutTimes()
	if manifest.Diff(w.ManifestOf(dir).WithoutTimes(), got) != "" {
		plain.Must(s.unanswered)
		w.Same(fmt.Sprintf("in %s, with and without %v", s.dir, s.unanswered), w.ManifestOf(dir).WithoutTimes(), got)
	}

	s.acknowledged, s.files = nil, nil
	for _, e := range got[1:] {
		s.files = append(s.files, e.Path)
	}
}

func TestKillDuringWritesLosesNothingAcknowledged(t *testing.T) {
	t.Logf("-kill.seed %d", *killSeed)
	rng := rand.New(rand.NewPCG(*killSeed, 0))
	w := harness.New(t)
	const populate = `for d in 0 1 2; do mkdir $d; for f in a b c d e f g h; do yes $d$f | head -c 32768 > $d/$f; done; done`
	w.Sh(populate)
	w.ShIn(w.Plain, populate)
	var writers []*randomWriter
	for i := range uint64(3) {
		writers = append(writers, &randomWriter{dir: fmt.Sprint(i), rng: rand.New(rand.NewPCG(*killSeed, i+1)), files: strings.Split("abcdefgh", "")})
	}
	w.Mount()
	original, first := w.Manifest(), w.Mark()

	for round := range *killRounds {
		before, mark := w.Manifest(), w.Mark()
		killWhileWriting(t, w, writers, 10+rng.Int64N(400))

		w.Mount()
		for _, s := range writers {
			s.check(w)
		}
		w.Verify()
		after := w.Manifest()
		undo := w.Rollback(mark).ID
		w.Expect(fmt.Sprint("rolled back in round ", round), before)
		w.Rollback(undo)
		w.Expect(fmt.Sprint("taken back in round ", round), after)
	}
	w.RoundTrip(first, original)
}

// killWhileWriting kills the daemon once it has acknowledged n operations.
func killWhileWriting(t *testing.T, w *harness.Workspace, writers []*randomWriter, n int64) {
	var workers []*harness.Worker
	for _, s := range writers {
		p := w.WorkerIn(w.Path(s.dir))
		defer p.Stop()
		workers = append(workers, p)
	}

	var count atomic.Int64
	var killing, over atomic.Bool
	due := make(chan struct{})
	ring := sync.OnceFunc(func() { close(due) })
	var wg sync.WaitGroup
	defer wg.Wait()
	for i, s := range writers {
		wg.Go(func() {
			defer ring()
			for !over.Load() {
				s.unanswered = s.next()
				if result := workers[i].Do(s.unanswered); result.Errno != 0 {
					if !killing.Load() {
						t.Errorf("before the kill, %v: %v", s.unanswered, result)
					}
					return
				}
				s.acknowledged = append(s.acknowledged, s.unanswered)
				s.unanswered = worker.Op{Kind: worker.Stat, Path: "."}
				if count.Add(1) == n {
					ring()
				}
			}
		})
	}
	<-due
	killing.Store(true)
	defer over.Store(true)
	w.Kill()
}

func TestKillDuringARollbackLeavesTheTreeBeforeOrAfterIt(t *testing.T) {
	harness.MountedAndNot(t, func(t *testing.T, w *harness.Workspace, maybeUnmount func()) {
		t.Logf("-kill.seed %d", *killSeed)
		rng := rand.New(rand.NewPCG(*killSeed, 0))
		for i := range 600 {
			w.Write(fmt.Sprintf("%d/%d/%d", i%4, i%25, i), strings.Repeat(fmt.Sprintln(i), 10+i*4))
		}
		w.Mount()
		trees, marks := [2]manifest.Manifest{w.Manifest()}, [2]harness.ID{w.Mark()}
		w.Sh(`
			rm -r 0
			for f in 1/*/*; do echo wrecked > $f; done
			mv 2 moved; chmod -R go-r moved; cp -r moved 2
			mkdir links; ln 3/3/* links; chmod 555 3/3 3`)
		trees[1], marks[1] = w.Manifest(), w.Mark()
		maybeUnmount()
		mounted := w.Mounted()

		// A rollback's work lies between the time that any command takes and its own.
		timed := func(command func()) time.Duration {
			start := time.Now()
			command()
			return time.Since(start)
		}
		idle := timed(func() { w.Status() })
		busy := min(timed(func() { w.Rollback(marks[0]) }), timed(func() { w.Rollback(marks[1]) }))

		at := 1
		for round := range *killRounds {
			to := 1 - at
			rollback := w.Spawn("rollback", marks[to].String())
			time.Sleep(idle + time.Duration(rng.Float64()*float64(busy-idle)))
			if mounted {
				w.Kill()
			} else {
				w.Tolerate("WARN")
				rollback.Kill()
			}
			o := rollback.Wait()

			w.Mount()
			when := fmt.Sprintf("in round %d, after a rollback that exited with %d", round, o.Code)
			if o.Code == 0 || manifest.Diff(trees[to], w.Manifest()) == "" {
				at = to
			}
			t.Logf("%s, it had completed: %v", when, at == to)
			w.Expect(when, trees[at])
			w.Verify()

			for range 2 + rng.IntN(2) {
				at = 1 - at
				w.Rollback(marks[at])
				w.Expect(when+" and then another", trees[at])
			}
			maybeUnmount()
		}
	})
}
