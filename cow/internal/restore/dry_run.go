package restore

import (
	"fmt"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/planning"
)

// roomFor says about how much of the disk a plan needs.
func roomFor(plan *planning.Plan) (bytes, inodes int64) {
	const perChange = 256 // of journal and directories
	changes := plan.Counts[planning.Restored] + plan.Counts[planning.Removed] + plan.Counts[planning.Modified]
	return plan.Bytes + perChange*int64(changes), 1 + plan.Root.Inodes()
}

// dryRun finds for a dry run what only the real one would meet: too little room, and
// attributes that only another user could set.
func (a *attempt) dryRun(plan *planning.Plan) error {
	if err := a.Reserve.CouldEnsure(roomFor(plan)); err != nil {
		return fmt.Errorf("nothing would be changed: %w", err)
	}
	if euid == 0 {
		return nil
	}
	groups, err := os.Getgroups()
	if err != nil {
		return err
	}
	a.outcome.Problems = append(a.outcome.Problems, a.foreignSteps(plan.Root, ".", append(groups, os.Getegid()))...)
	return nil
}

// foreignSteps names the paths, from that of step down, whose attributes a user in these groups cannot set.
func (a *attempt) foreignSteps(step *planning.Step, at string, groups []int) (problems []planning.Problem) {
	if want := step.Attrs; want != nil {
		have := unix.Stat_t{Uid: euid, Gid: uint32(os.Getegid())}
		if step.Action == planning.Keep || step.Action == planning.Bring {
			_ = a.view.Pin.Tree.Stat(step.Inode, &have) // the plan has just read it
		}
		if have.Uid != euid || want.UID != euid || want.GID != have.Gid && !slices.Contains(groups, int(want.GID)) {
			problems = append(problems, planning.Problem{Path: at, Reason: "its owner or attributes could not be set: " + unix.EPERM.Error()})
		}
	}
	for _, child := range step.Children {
		problems = append(problems, a.foreignSteps(child, path.Join(at, child.Base), groups)...)
	}
	return problems
}
