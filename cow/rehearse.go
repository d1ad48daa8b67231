package cow

import (
	"fmt"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
)

// roomFor says about how much of the disk a plan needs.
func roomFor(plan *past.Plan) (bytes, inodes int64) {
	const perChange = 256 // of journal and directories
	changes := plan.Counts[Restored] + plan.Counts[Removed] + plan.Counts[Modified]
	return plan.Bytes + perChange*int64(changes), 1 + plan.Root.Inodes()
}

// rehearse finds for a dry run what only the real one would meet: too little room, and
// attributes that only another user could set.
func (s *Store) rehearse(plan *past.Plan, outcome *Outcome) error {
	if err := s.reserve.couldEnsure(roomFor(plan)); err != nil {
		return fmt.Errorf("nothing would be changed: %w", err)
	}
	if euid == 0 {
		return nil
	}
	groups, err := os.Getgroups()
	if err != nil {
		return err
	}
	outcome.Problems = append(outcome.Problems, s.foreignSteps(plan.Root, ".", append(groups, os.Getegid()))...)
	return nil
}

// couldEnsure is ensure, but gives up nothing.
func (r *reserve) couldEnsure(bytes, inodes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if free := r.freeInodes(); free < inodes-int64(len(r.spareInodes())) {
		return fmt.Errorf("it needs %d inodes, and the disk has %d: %w", inodes, free, unix.ENOSPC)
	}
	if r.free() >= bytes-r.size() {
		return nil
	}
	return r.lacks(bytes)
}

// foreignSteps names the paths, from that of step down, whose attributes a user in these groups cannot set.
func (s *Store) foreignSteps(step *past.Step, at string, groups []int) (problems []Problem) {
	if want := step.Attrs; want != nil {
		have := unix.Stat_t{Uid: euid, Gid: uint32(os.Getegid())}
		if step.Action == past.Keep || step.Action == past.Bring {
			_ = s.tree.Stat(step.Inode, &have) // the plan has just read it
		}
		if have.Uid != euid || want.UID != euid || want.GID != have.Gid && !slices.Contains(groups, int(want.GID)) {
			problems = append(problems, Problem{Path: at, Reason: "its owner or attributes could not be set: " + unix.EPERM.Error()})
		}
	}
	for _, child := range step.Children {
		problems = append(problems, s.foreignSteps(child, path.Join(at, child.Base), groups)...)
	}
	return problems
}
