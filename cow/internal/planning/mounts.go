package planning

import (
	"path"
	"strings"

	"parallax/cow/internal/past"
)

// A mount point, and each directory above it, is pinned: to remove it, or to put another
// in its place, would detach the mount. Nothing is planned inside a foreign mount, which
// is one that came after the oldest record in view.

// A pin says why a node must stay where it is.
type pin int

const (
	aboveMount pin = iota + 1
	ownMount
	foreignMount
)

const (
	reasonMounted = "another filesystem is mounted here, and it stays as it is"
	reasonCovered = "another filesystem is mounted here, so what belongs here cannot come back; unmount it, and try again"
	reasonMoved   = "it has moved, and another filesystem is mounted on it; unmount that, and try again"
	reasonAbove   = "another filesystem is mounted inside, so what belongs here cannot come back; unmount it, and try again"
)

// pinMounts comes after the directories that can move back are marked.
func (p *planner) pinMounts() {
	for at, since := range p.Mounts {
		chain := p.chainTo(at)
		if len(chain) == 0 {
			continue
		}
		point, kind := chain[len(chain)-1], foreignMount
		if since <= p.Earliest {
			kind = ownMount
		}
		// A mount of the workspace's own has moved along with its folder, and so moves back.
		if kind == ownMount && deviceOf(point) != deviceOf(p.view.Root) && p.wanted[point] && point.Places[0].Want == point {
			continue
		}
		for _, n := range chain {
			p.pins[n], p.wanted[n] = max(p.pins[n], aboveMount), false
		}
		p.pins[point] = max(p.pins[point], kind)
	}
}

func deviceOf(n *past.Node) uint64 {
	device, _ := n.Inode.Identity()
	return device
}

// chainTo returns what each name of a path leads to now, or nothing if one leads nowhere.
func (v view) chainTo(at string) (chain []*past.Node) {
	n := v.Root
	for base := range strings.SplitSeq(at, "/") {
		n = v.Entry(n, base).Now
		if n == nil {
			return nil
		}
		chain = append(chain, n)
	}
	return chain
}

// pinned is step for a name that must go on leading to now.
func (p *planner) pinned(at string, now, then *past.Node) *Step {
	switch kind := p.pins[now]; {
	case kind == foreignMount || kind == ownMount && now != then:
		p.leaveMount(at, now, then)
		return nil
	case then.IsDir():
		p.wanted[then] = false // its contents come name by name
		return p.directory(at, now, then)
	case now == then:
		return p.file(at, now, then)
	case then != nil:
		p.problem(at, reasonAbove)
	}
	step := &Step{Action: Keep, Inode: now.Inode}
	for _, base := range p.Bases(now, true) {
		p.child(step, now, base, p.step(path.Join(at, base), p.Entry(now, base).Now, nil))
	}
	if len(step.Children) == 0 {
		return nil
	}
	return step
}

// leaveMount says that a mount stays, and whether something is lacking for that.
func (p *planner) leaveMount(at string, now, then *past.Node) {
	lacking, differs := then != nil, true
	if now == then {
		trial := p.newPlanner(Limits{})
		differs = trial.step(at, now, then) != nil
		lacking = trial.Counts[Restored]+trial.Counts[Modified]+len(trial.Problems) > 0
	}
	if lacking {
		p.problem(at, reasonCovered)
	} else if differs || !p.undoing {
		p.Notes = append(p.Notes, Problem{at, reasonMounted})
	}
}
