package faults

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/worker"
)

var (
	faultKills  = flag.Int("fault.kills", 15, "how many times to kill parallax at a random system call")
	faultErrors = flag.Int("fault.errors", 15, "how many times to fail system calls of parallax")
)

func TestKillsAtRandomSystemCallsLoseNothing(t *testing.T) {
	injectFaults(t, *faultKills, func(*workload) harness.Fault { return harness.Fault{} })
}

func TestFailingSystemCallsLoseNothing(t *testing.T) {
	injectFaults(t, *faultErrors, func(o *workload) harness.Fault {
		errnos, times := []unix.Errno{unix.EIO, unix.EIO, unix.ENOSPC, unix.EMFILE}, []int{1, 1, 1, 2, 5, math.MaxInt}
		return harness.Fault{Errno: errnos[o.rng.IntN(len(errnos))], Times: times[o.rng.IntN(len(times))]}
	})
}

// An injection is a workload in which each kind of work meets faults.
type injection struct {
	*workload
	injector *harness.Injector
	draw     func(*workload) harness.Fault
	fault    harness.Fault  // the last
	lengths  map[string]int // about how many calls each kind of work makes
	hits     map[string]int
	left     int
	attached bool // the daemon runs under the injector
}

func injectFaults(t *testing.T, faults int, draw func(*workload) harness.Fault) {
	lengths, hits := map[string]int{}, map[string]int{}
	eachSeed(t, faults, 20, func(t *testing.T, seed uint64, faults int) {
		w := harness.New(t)
		w.Tolerate("WARN")
		w.Tolerate("ERROR")
		s := &injection{workload: newWorkload(t, w, seed), injector: w.Injector(), draw: draw, lengths: lengths, hits: hits, left: faults}
		defer s.unmount()
		s.mount()
		if seed%4 == 0 {
			w.Set("durability strict")
		}
		s.work(30)
		s.observe()
		for turn := int(seed); s.left > 0; turn++ {
			[]func(){s.writes, s.rollback, s.undo, s.gc}[turn%4]()
		}
		s.rollBackToAll()
		s.verify()
	})
	t.Logf("faults: %v", hits)
}

func (s *injection) mount() {
	if !s.attached {
		s.injector.Mount()
		s.attached = true
	}
}

func (s *injection) unmount() {
	if s.attached && s.w.Mounted() {
		s.w.Signal(unix.SIGTERM) // which closes the store, even if it cannot unmount
	}
	s.attached = false
	if s.w.Mounted() {
		s.w.Unmount()
	}
}

// withFault runs work with a fault somewhere in it, and reports whether that was reached.
func (s *injection) withFault(kind string, work func()) bool {
	s.fault = s.draw(s.workload)
	length := s.lengths[kind]
	if length == 0 {
		length = 40
	}
	s.fault.After = s.rng.IntN(length)
	if s.left == 0 {
		s.fault.After = math.MaxInt
	}
	s.injector.Arm(s.fault)
	work()
	calls, injected := s.injector.Disarm()
	s.note("%s, mounted: %v, fault %+v, injected at %q", kind, s.attached, s.fault, injected[:min(len(injected), 3)])
	if len(injected) == 0 {
		s.lengths[kind] = (length + calls + 1) / 2
		return false
	}
	s.lengths[kind] = length + length/8 + 1 // so that faults come to reach the end
	s.hits[kind]++
	s.left--
	if s.fault.Errno == 0 && s.attached {
		s.w.Kill()
		s.attached = false
		s.w.Unmount()
	}
	return true
}

// command runs one under a fault, mounted or not, and then recovers.
func (s *injection) command(args ...string) (o harness.Outcome, halfWay bool) {
	try := s.w.Try
	if s.rng.IntN(3) == 0 {
		s.unmount()
		try = s.injector.Try
	}
	injected := s.withFault(args[0], func() { o = try(args...) })
	s.note("  exit %d %q", o.Code, o.Stderr)
	if !injected && o.Code != 0 || strings.Contains(o.Stderr, "goroutine ") {
		s.t.Fatal(o)
	}
	halfWay = s.fault.Times > 1 && strings.Contains(o.Stderr, "stopped half way") // its way back met errors too
	s.recover(injected)
	return o, halfWay
}

// recover has the next start meet faults too. A daemon that has only met errors must live.
func (s *injection) recover(injected bool) {
	for injected && !s.attached && s.rng.IntN(5) < 2 {
		injected = s.withFault("recovery", func() { s.injector.Try("log", "-n", "1") })
	}
	s.mount()
	if state := s.w.Status().State; state != "mounted" {
		s.t.Fatalf("the workspace is %s", state)
	}
}

func (s *injection) afterwards() {
	s.t.Helper()
	s.verify()
	s.rollBackTo(s.anySnapshot())
}

func (s *injection) writes() {
	before, id := s.now, s.newest+1
	s.recover(s.withFault("writes", func() { s.work(40) }))
	s.observe()
	s.verify()
	if id > s.newest {
		s.w.Same("with no new snapshot", before, s.now)
		return
	}
	s.rollBackTo(id)
	if s.newest > id && s.rng.IntN(4) > 0 {
		s.rollBackTo(s.newest)
	}
}

func (s *injection) rollback() {
	before, id := s.now, s.anySnapshot()
	o, halfWay := s.command("rollback", id.String())
	s.observe()
	if o.Code == 0 || !sameTree(before, s.now) && !halfWay {
		s.w.Same(fmt.Sprint("if not as before the rollback to ", id), s.trees[id], s.now)
	}
	s.afterwards()
}

func (s *injection) undo() {
	without := s.now
	session := s.work(30)
	s.observe()
	before := s.now
	o, halfWay := s.command("undo", "--session", session)
	s.observe()
	if o.Code == 0 || !sameTree(before, s.now) && !halfWay {
		s.w.Same("if not as before the undo", without.WithoutTimes(), s.now.WithoutTimes())
	}
	s.afterwards()
}

func (s *injection) gc() {
	s.work(30)
	s.observe()
	s.w.Mark()
	s.observe()
	args := [][]string{{"gc"}, {"gc"}, {"gc", "--force", "--max-snapshots", "12"}, {"check"}}[s.rng.IntN(4)]
	s.command(args...)
	s.w.Expect("after gc", s.now)
	s.forgetPruned()
	s.afterwards()
}

// Only the stat for the reply comes after a change.
func TestAChangeThatCannotBeSavedFailsAndLeavesItsFileIntact(t *testing.T) {
	w, rng := harness.New(t), rand.New(rand.NewPCG(*faultSeed, 0))
	w.Tolerate("ERROR")
	const populate = `mkdir dir; for f in a b c d e f g h; do yes $f | head -c 32768 > dir/$f; done`
	w.Sh(populate)
	w.ShIn(w.Plain, populate)
	injector, s := w.Injector(), &randomWriter{dir: "dir", rng: rng, files: strings.Split("abcdefgh", "")}
	injector.Mount()
	defer w.Kill()
	before, mark := w.Manifest(), w.Mark()

	for range 2 * *faultErrors {
		p := w.WorkerIn(w.Path(s.dir))
		injector.Arm(harness.Fault{After: rng.IntN(40), Errno: []unix.Errno{unix.EIO, unix.ENOSPC}[rng.IntN(2)], Times: math.MaxInt})
		for s.unanswered = s.next(); p.Do(s.unanswered).Errno == 0; s.unanswered = s.next() {
			s.acknowledged = append(s.acknowledged, s.unanswered)
		}
		_, injected := injector.Disarm()
		if len(injected) == 0 {
			t.Fatalf("%v failed with no fault", s.unanswered)
		}
		if !slices.ContainsFunc(injected, func(call string) bool { return strings.HasPrefix(call, "fstatat") }) {
			s.unanswered = worker.Op{Kind: worker.Stat, Path: "."}
		}
		p.Stop()
		w.Mark() // which repairs what was left half done
		s.check(w)
	}
	w.RoundTrip(mark, before)
	w.ExpectConsistent()
}
