package engine

import (
	"context"
	"slices"
	"strings"

	"parallax/engine/internal/locate"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

// The states that only List gives.
const (
	Missing     State = "missing"     // its directory or its store is gone
	Unreachable State = "unreachable" // it is mounted, and its daemon cannot be called
)

// A Listed is a workspace that this user knows.
type Listed struct {
	Dir, Store string
	State      State
	Resumes    bool             // it is to be mounted again
	Problem    string           // why it is in that state, where there is more to say
	Daemon     *ipc.StatusReply // nil unless one answers
	Outdated   string           // what Outdated says

	Branch, Project string // for a branch, its name and the directory of its project
}

// List returns the workspaces by their paths. It opens no store.
func List(ctx context.Context) (list []Listed, err error) {
	if err := locate.OwnerOnly(); err != nil {
		return nil, err
	}
	for _, k := range known() {
		list = append(list, describe(ctx, k))
	}
	return list, nil
}

// known leaves out a lost workspace whose path is another's now.
func known() []locate.Known {
	// A daemon whose state was deleted writes it again when it is called.
	table, _ := fusefs.Table()
	for _, mount := range table {
		if saved, _ := state.Load(mount.Source); saved == nil && !mount.Hidden() {
			_, _ = locate.Probe(mount)
		}
	}
	all := locate.AllKnown()
	slices.SortStableFunc(all, func(a, b locate.Known) int { return strings.Compare(a.Dir, b.Dir) })
	return slices.DeleteFunc(slices.Clone(all), func(k locate.Known) bool {
		return k.Lost != nil && state.LoadResume(k.ID) == nil &&
			slices.ContainsFunc(all, func(other locate.Known) bool { return other.Dir == k.Dir && other.Lost == nil })
	})
}

func describe(ctx context.Context, k locate.Known) Listed {
	l := Listed{Dir: k.Dir, Store: k.ID, State: Unmounted, Branch: k.Branch}
	if k.Origin != "" {
		origin, _ := locate.Recall(k.Origin)
		l.Project = origin.Dir
	}
	record := state.LoadResume(k.ID)
	if record != nil {
		l.Resumes, l.Problem = true, record.Problem
	}
	if k.Lost != nil {
		l.State, l.Problem = Missing, ipc.AsError(k.Lost).Message
	} else if k.Mount != nil {
		if err := l.askDaemon(ctx, *k.Mount); err != nil {
			l.State, l.Problem = Unreachable, ipc.AsError(err).Message
		}
	}
	return l
}

func (l *Listed) askDaemon(ctx context.Context, mount fusefs.Entry) error {
	place, err := locate.Probe(mount)
	l.State = place.State
	if err != nil || place.State == Dead {
		return err
	}
	err = call(place, nil, func(client *Client) (err error) {
		l.Daemon, err = client.Status(ctx, &ipc.StatusRequest{})
		return err
	})
	if err != nil {
		return err
	}
	l.Problem, l.Outdated = "", describeOutdated(place, l.Daemon)
	if l.Daemon.Broken {
		l.State, l.Problem = Broken, l.Daemon.Warnings[0]
	}
	return nil
}

// KeepOlderMounts has Resume cover the mounts whose daemons are too old to see to that.
func KeepOlderMounts(ctx context.Context, notice func(string)) error {
	list, err := List(ctx)
	if err != nil {
		return err
	}
	for _, l := range list {
		if l.Outdated == "" {
			continue
		}
		notice(l.Outdated)
		if l.Resumes {
			continue
		}
		record := state.Resume{AllowOther: l.Daemon.AllowOther}
		if err := record.Save(l.Store); err != nil {
			return err
		}
	}
	return nil
}
