package cow

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

var branchSeeds = flag.Int("branch.seeds", 8, "how many runs of the model of branches")

// A side is the main tree or a branch, beside a plain copy of it.
type side struct {
	*bench
	random *rand.Rand
	copy   files
	listed Branch
	base   files
}

func (s *side) pick(test func(file) bool) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.copy)), func(name string) bool { return !test(s.copy[name]) })
	if len(names) == 0 {
		return ""
	}
	return names[s.random.IntN(len(names))]
}

func (s *side) anyName() string {
	dir := s.pick(file.isDir)
	if s.random.IntN(4) == 0 {
		dir = ""
	}
	return path.Join(dir, string(rune('a'+s.random.IntN(6))))
}

// noise is no text, so that no two changes to one file merge, and has runs of zeros.
func (s *side) noise() string {
	return fmt.Sprint("\x00", s.random.Uint64(), strings.Repeat("\x00", s.random.IntN(3)*s.random.IntN(6000)), s.random.Uint64())
}

func isRegular(f file) bool { return f.mode&unix.S_IFMT == unix.S_IFREG }

func (s *side) step() {
	defer s.forget()
	name, old, some := s.anyName(), s.pick(isRegular), s.pick(func(file) bool { return true })
	_, taken := s.copy[name]
	switch op := s.random.IntN(12); {
	case op < 4 && !taken:
		s.copy[name] = []file{{unix.S_IFREG | 0o644, s.noise()}, {unix.S_IFREG | 0o400, s.noise()}, {unix.S_IFDIR | 0o700, ""}, {unix.S_IFLNK | 0o777, s.noise()[1:9]}}[op]
		s.make(name, s.copy[name])
	case op < 7 && old != "":
		s.overwrite(old)
	case op == 7 && old != "":
		n, f := s.at(old), s.copy[old]
		s.copy[old] = file{f.mode ^ 0o100, f.text}
		s.change(func(tx *Tx) error { return tx.Chmod(n, f.mode^0o100) })
	case op == 8 && some != "":
		for _, name := range slices.Backward(s.copy.under(some)) {
			s.remove(name)
			delete(s.copy, name)
		}
	case op < 11 && some != "" && !slices.Contains(s.copy.under(some), path.Dir(name)) && name != some && (!taken || !s.copy[name].isDir() && !s.copy[some].isDir()):
		s.move(some, name)
		for _, from := range s.copy.under(some) {
			s.copy[name+from[len(some):]] = s.copy[from]
			delete(s.copy, from)
		}
	case some != "":
		if got, err := s.readFile(some); err != nil || got != s.copy[some] {
			s.t.Fatalf("%s differs from its copy: %v", some, err)
		}
	}
}

func (s *side) overwrite(name string) {
	n, f, more := s.at(name), s.copy[name], s.noise()
	at := s.random.IntN(len(f.text) + 1)
	s.copy[name] = file{f.mode, f.text[:at] + more + f.text[min(at+len(more), len(f.text)):]}
	s.change(func(tx *Tx) error {
		_, err := tx.Write(n, []byte(more), int64(at))
		return err
	})
}

func (s *side) steps(count int) {
	for range count {
		s.step()
	}
}

// upset does something that must leave the files as they are.
func (s *side) upset() {
	switch s.random.IntN(5) {
	case 0:
		s.crash()
		s.open("first boot")
	case 1:
		_, err := s.Collect(Policy{MaxSnapshots: 1, MaxSize: 1}, Request{Force: true})
		must(s.t, err)
	case 2:
		for id := s.Index.FirstID(); id <= s.Index.LastID(); id++ {
			if _, err := s.GC.Drop(Drop{Snapshots: []uint64{id}}); !errors.Is(err, ErrNothingSaved) && !errors.As(err, new(*BranchError)) {
				must(s.t, err)
			}
		}
	default:
		mark, before := s.mark(), maps.Clone(s.copy)
		s.steps(6)
		if o := s.rollback(mark); len(o.Problems) > 0 {
			s.t.Fatalf("the rollback has problems: %v", o.Problems)
		}
		s.copy = before
	}
}

func (s *side) fork(name string) *side {
	made, listed := s.branch(name)
	return &side{made, s.random, maps.Clone(s.copy), listed, maps.Clone(s.copy)}
}

// merge checks that it is all or nothing, that no new contents of either side are lost, and that it can be undone.
func (s *side) merge(branch *side) {
	outcome, err := s.Merge(Merge{Branch: branch.listed})
	if errors.Is(err, ErrConflict) && !maps.Equal(s.copy, branch.base) {
		s.is("after a conflict", s.copy)
		outcome, err = s.Merge(Merge{Branch: branch.listed, Options: RestoreOptions{Force: true}})
		must(s.t, err)
		s.hasWhatIsNewIn(branch.copy, branch.base)
	} else if must(s.t, err); maps.Equal(s.copy, branch.base) {
		s.is("after a merge into an unchanged tree", branch.copy)
	} else {
		s.hasWhatIsNewIn(branch.copy, branch.base)
		s.hasWhatIsNewIn(s.copy, branch.base)
	}
	if len(outcome.Problems) > 0 || strings.Contains(fmt.Sprint(outcome.Notes), "not watching") {
		s.t.Fatalf("the merge has problems: %v %v", outcome.Problems, outcome.Notes)
	} else if outcome.ID != 0 {
		_, err = s.Undo(Undo{Work: Only(outcome.ID)})
		must(s.t, err)
	}
	s.is("after the undo of a merge", s.copy)
}

func (s *side) hasWhatIsNewIn(changed, base files) {
	s.t.Helper()
	has := func(all files, f file) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(other file) bool { return other.text == f.text })
	}
	merged := s.all()
	for name, f := range changed {
		if !f.isDir() && !has(base, f) && !has(merged, f) {
			s.t.Fatalf("the merge has lost %s", name)
		}
	}
}

func TestBranchesBehaveLikePlainCopies(t *testing.T) {
	for seed := range uint64(*branchSeeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			defer unix.Umask(unix.Umask(0))
			random := rand.New(rand.NewPCG(seed, 18))
			main := &side{bench: newBench(t, nil), random: random, copy: files{}}
			main.steps(120)
			first := main.fork("first")
			first.steps(random.IntN(20))
			main.merge(first)
			sides := []*side{main, first, main.fork("second")}
			for round := range 24 {
				s := sides[random.IntN(len(sides))]
				if s.steps(random.IntN(4)); round%3 == 0 {
					s.upset()
				} else if round%8 == 1 {
					main.merge(sides[1+random.IntN(2)])
				}
			}
			for i, s := range sides {
				s.is(fmt.Sprint("at the end of side ", i), s.copy)
				findings, err := s.Check()
				if must(t, err); len(findings.Faults) > 0 {
					t.Errorf("side %d: %+v", i, findings)
				}
			}
			main.merge(first)
		})
	}
}

func TestMergeAfterMergeKeepsAnIdleTreeLikeItsBranch(t *testing.T) {
	for seed := range uint64(*branchSeeds) / 2 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			defer unix.Umask(unix.Umask(0))
			main := &side{bench: newBench(t, nil), random: rand.New(rand.NewPCG(seed, 19)), copy: files{}}
			main.steps(60)
			branch := main.fork("fix")
			for round := range 6 {
				branch.steps(15)
				if o, err := main.Merge(Merge{Branch: branch.listed}); err != nil {
					t.Fatalf("merge %d: %v: %+v", round, err, o.Conflicts)
				}
				main.is(fmt.Sprint("after merge ", round), branch.copy)
			}
		})
	}
}
