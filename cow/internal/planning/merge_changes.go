package planning

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
)

const noteDevice = "it stays, as only root's branches have devices"

// withoutSpared leaves out the changes in some generated folders. What is moved into one is a person's,
// and what is moved out of one is new to the workspace.
func (m *merger) withoutSpared(spared map[string]string) (changes []past.Difference) {
	for _, d := range m.Changes {
		isSpared := func(at string) bool { return spared[m.limits.Generated(at, d.IsDir())] != "" }
		switch {
		case !isSpared(cmp.Or(d.From, d.Path)):
			changes = append(changes, d)
		case !isSpared(d.Path):
			changes = append(changes, past.Difference{Path: d.Path, After: d.After})
		}
	}
	return changes
}

// withoutUnproven leaves out the deletions of what the branch may never have had: all that it lacks looks deleted.
func (m *merger) withoutUnproven(changes []past.Difference) []past.Difference {
	staying := map[string]bool{}
	return slices.DeleteFunc(changes, func(d past.Difference) bool {
		if d.After != nil {
			return false
		} else if staying[path.Dir(d.Path)] {
			staying[d.Path] = true
			return true
		}
		note := m.whyUnproven(d)
		if staying[d.Path] = note != ""; note != "" && m.limits.Generated(d.Path, d.IsDir()) == "" {
			m.notes = append(m.notes, Problem{d.Path, note})
		}
		return note != ""
	})
}

func (m *merger) whyUnproven(d past.Difference) string {
	n := d.Before.Node
	switch {
	case !n.Exists() && (n.IsDir() || m.homeOf(d.Path, n) == nil):
	case n.Kind == unix.S_IFCHR || n.Kind == unix.S_IFBLK:
		return noteDevice
	case m.Fault(d.Before.State) != nil || n.IsDir() && m.Find(d.Path, m.Common.Name).MayBeNew(n, d.Before.Pos()):
		return "it stays, as it " + reasonUnseen
	}
	return ""
}

// withCopies copies each file that the branch has given another name, unless that is a plain move.
// The workspace's inode would become a hard link, and bring along all that was done to it since.
func (m *merger) withCopies(changes []past.Difference) (kept []past.Difference) {
	for _, d := range changes {
		if d.After != nil && !d.IsDir() && (d.Before == nil || d.Before.Node != d.After.Node) {
			if fault := m.Fault(d.After.State); fault != nil {
				m.problems = append(m.problems, Problem{d.Path, fault.Error()})
				continue
			}
			after, err := *d.After, error(nil)
			if after.State, err = m.Spool(after.State); err != nil {
				m.Err = cmp.Or(m.Err, fmt.Errorf("copy %q: %w", d.Path, err))
			}
			d.After = &after
		}
		kept = append(kept, d)
	}
	return kept
}
