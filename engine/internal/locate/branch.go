package locate

import (
	"slices"
	"strings"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/state"
)

// recallPlace finds the store of a place without opening it, which a mount would prevent.
func recallPlace(p Place) Known {
	if id := p.Store(); id != "" {
		k, _ := Recall(id)
		return k
	}
	for _, id := range state.IDs() {
		if saved, _ := state.Load(id); saved == nil || saved.Path != p.Dir {
			continue
		}
		if k, found := Recall(id); found && k.Dir == p.Dir && k.Lost == nil {
			return k
		}
	}
	return Known{}
}

// Branch returns the name of the branch that p is, or "".
func (p Place) Branch() string { return recallPlace(p).Branch }

// Project returns the workspace that p was made from if p is a branch, and otherwise p.
func (p Place) Project() (Place, error) {
	branch := recallPlace(p)
	if branch.Origin == "" {
		return p, nil
	}
	origin, found := Recall(branch.Origin)
	switch {
	case !found:
		return Place{}, apierror.Failure(`"parallax list" lists the workspaces`, "the project of branch %s is no longer known", branch.Branch)
	case origin.Lost != nil:
		return Place{}, apierror.Failure("if it was moved, mount it where it is now", "the project of branch %s is no longer at %s", branch.Branch, origin.Dir)
	}
	return origin.Place()
}

// Branches lists those of p by name, the dropped ones too. It calls no daemon, and opens no store.
func (p Place) Branches() (branches []Known) {
	project := recallPlace(p).ID
	for _, id := range state.IDs() {
		if saved, _ := state.Load(id); saved == nil || saved.Origin == "" || saved.Origin != project {
			continue
		}
		if k, found := Recall(id); found {
			branches = append(branches, k)
		}
	}
	slices.SortFunc(branches, func(a, b Known) int { return strings.Compare(a.Branch, b.Branch) })
	return branches
}

// Place is Probe for a workspace that may have no mount.
func (k Known) Place() (Place, error) {
	if k.Mount != nil {
		return Probe(*k.Mount)
	}
	return Place{Dir: k.Dir, State: Unmounted}, k.Lost
}
