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
	sabotage(t, *faultKills, func(*ordeal) harness.Trap { return harness.Trap{} })
}

func TestFailingSystemCallsLoseNothing(t *testing.T) {
	sabotage(t, *faultErrors, func(o *ordeal) harness.Trap {
		errnos, times := []unix.Errno{unix.EIO, unix.EIO, unix.ENOSPC, unix.EMFILE}, []int{1, 1, 1, 2, 5, math.MaxInt}
		return harness.Trap{Errno: errnos[o.rng.IntN(len(errnos))], Times: times[o.rng.IntN(len(times))]}
	})
}

// A siege is an ordeal in which each kind of work runs into traps.
type siege struct {
	*ordeal
	saboteur *harness.Saboteur
	draw     func(*ordeal) harness.Trap
	trap     harness.Trap   // the last
	lengths  map[string]int // about how many calls each kind of work makes
	hits     map[string]int
	left     int
	exposed  bool // the daemon is the saboteur's
}

func sabotage(t *testing.T, faults int, draw func(*ordeal) harness.Trap) {
	lengths, hits := map[string]int{}, map[string]int{}
	inOrdeals(t, faults, 20, func(t *testing.T, seed uint64, faults int) {
		w := harness.New(t)
		w.Tolerate("WARN")
		w.Tolerate("ERROR")
		s := &siege{ordeal: newOrdeal(t, w, seed), saboteur: w.Saboteur(), draw: draw, lengths: lengths, hits: hits, left: faults}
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
		s.visitAll()
		s.verify()
	})
	t.Logf("faults: %v", hits)
}

func (s *siege) mount() {
	if !s.exposed {
		s.saboteur.Mount()
		s.exposed = true
	}
}

func (s *siege) unmount() {
	if s.exposed && s.w.Mounted() {
		s.w.Signal(unix.SIGTERM) // which closes the store, even if it cannot unmount
	}
	s.exposed = false
	if s.w.Mounted() {
		s.w.Unmount()
	}
}

// trapped runs work with a trap somewhere in it, and reports whether that has sprung.
func (s *siege) trapped(kind string, work func()) bool {
	s.trap = s.draw(s.ordeal)
	length := s.lengths[kind]
	if length == 0 {
		length = 40
	}
	s.trap.After = s.rng.IntN(length)
	if s.left == 0 {
		s.trap.After = math.MaxInt
	}
	s.saboteur.Arm(s.trap)
	work()
	calls, sprung := s.saboteur.Disarm()
	s.note("%s, mounted: %v, trap %+v, sprung by %q", kind, s.exposed, s.trap, sprung[:min(len(sprung), 3)])
	if len(sprung) == 0 {
		s.lengths[kind] = (length + calls + 1) / 2
		return false
	}
	s.lengths[kind] = length + length/8 + 1 // so that traps come to reach the end
	s.hits[kind]++
	s.left--
	if s.trap.Errno == 0 && s.exposed {
		s.w.Kill()
		s.exposed = false
		s.w.Unmount()
	}
	return true
}

// command runs one under a trap, mounted or not, and then recovers.
func (s *siege) command(args ...string) (o harness.Outcome, halfWay bool) {
	try := s.w.Try
	if s.rng.IntN(3) == 0 {
		s.unmount()
		try = s.saboteur.Try
	}
	sprung := s.trapped(args[0], func() { o = try(args...) })
	s.note("  exit %d %q", o.Code, o.Stderr)
	if !sprung && o.Code != 0 || strings.Contains(o.Stderr, "goroutine ") {
		s.t.Fatal(o)
	}
	halfWay = s.trap.Times > 1 && strings.Contains(o.Stderr, "stopped half way") // its way back met errors too
	s.recover(sprung)
	return o, halfWay
}

// recover has the next start run into traps too. A daemon that has only met errors must live.
func (s *siege) recover(sprung bool) {
	for sprung && !s.exposed && s.rng.IntN(5) < 2 {
		sprung = s.trapped("recovery", func() { s.saboteur.Try("log", "-n", "1") })
	}
	s.mount()
	if state := s.w.Status().State; state != "mounted" {
		s.t.Fatalf("the workspace is %s", state)
	}
}

func (s *siege) afterwards() {
	s.t.Helper()
	s.verify()
	s.visit(s.anyMoment())
}

func (s *siege) writes() {
	before, id := s.now, s.newest+1
	s.recover(s.trapped("writes", func() { s.work(40) }))
	s.observe()
	s.verify()
	if id > s.newest {
		s.w.Same("with no new snapshot", before, s.now)
		return
	}
	s.visit(id)
	if s.newest > id && s.rng.IntN(4) > 0 {
		s.visit(s.newest)
	}
}

func (s *siege) rollback() {
	before, id := s.now, s.anyMoment()
	o, halfWay := s.command("rollback", id.String())
	s.observe()
	if o.Code == 0 || !sameTree(before, s.now) && !halfWay {
		s.w.Same(fmt.Sprint("if not as before the rollback to ", id), s.moments[id], s.now)
	}
	s.afterwards()
}

func (s *siege) undo() {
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

func (s *siege) gc() {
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
	saboteur, s := w.Saboteur(), &scribe{dir: "dir", rng: rng, files: strings.Split("abcdefgh", "")}
	saboteur.Mount()
	defer w.Kill()
	before, mark := w.Manifest(), w.Mark()

	for range 2 * *faultErrors {
		p := w.WorkerIn(w.Path(s.dir))
		saboteur.Arm(harness.Trap{After: rng.IntN(40), Errno: []unix.Errno{unix.EIO, unix.ENOSPC}[rng.IntN(2)], Times: math.MaxInt})
		for s.unanswered = s.next(); p.Do(s.unanswered).Errno == 0; s.unanswered = s.next() {
			s.acknowledged = append(s.acknowledged, s.unanswered)
		}
		_, sprung := saboteur.Disarm()
		if len(sprung) == 0 {
			t.Fatalf("%v failed with no fault", s.unanswered)
		}
		if !slices.ContainsFunc(sprung, func(call string) bool { return strings.HasPrefix(call, "fstatat") }) {
			s.unanswered = worker.Op{Kind: worker.Stat, Path: "."}
		}
		p.Stop()
		w.Mark() // which repairs what was left half done
		s.check(w)
	}
	w.RoundTrip(mark, before)
	w.Sound()
}
