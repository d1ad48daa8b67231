package gc

import (
	"errors"
	"fmt"
	"slices"

	"parallax/cow/internal/branch"
	"parallax/cow/internal/history"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/past"
)

// A BranchError refuses to erase what a branch stands on.
type BranchError struct{ Branch, Path string }

func (e *BranchError) Error() string { return fmt.Sprintf("branch %s stands on %q", e.Branch, e.Path) }

// lowestBase returns the position from which history must stay.
func (k *Survey) lowestBase(policy *Policy) int64 {
	lowest := int64(past.Now)
	for _, b := range k.Branches.Kept(policy.MinAge) {
		lowest = min(lowest, b.Pos)
	}
	return lowest
}

// spareBases returns the items that no branch stands on, and says why the first of the others must stay.
func (g *Collector) spareBases(policy *Policy, items []*inventory.Item) (free []*inventory.Item, stays *BranchError, _ error) {
	kept := g.Branches.Kept(policy.MinAge)
	since := func(item *inventory.Item) bool {
		return slices.ContainsFunc(kept, func(b branch.Branch) bool { return item.Since >= b.Pos })
	}
	if !slices.ContainsFunc(items, since) {
		return items, nil, nil
	}
	pin, err := g.rec.Pin()
	if err != nil {
		return nil, nil, err
	}
	v := history.NewView(g.Chronicle, pin)
	defer v.Close()
	v.KeepStoreNames()
	free = slices.Clone(items)
	for _, b := range slices.Backward(kept) {
		if err := v.Back(max(b.Pos, g.Index.Floor().Pos)); err != nil {
			return nil, nil, err
		}
		held, records := v.NeedsAt(b.Pos)
		free = slices.DeleteFunc(free, func(item *inventory.Item) bool {
			needed := item.Since >= b.Pos && (v.Damaged || held[item.Held] || item.Held == "" && records[item.Record])
			if needed && stays == nil {
				stays = &BranchError{b.Name, item.Path}
			}
			return needed
		})
	}
	return free, stays, errors.Join(v.Err, pin.Tree.Err())
}

// checkBases fails if a branch has one of some files, which it could then no longer read, or may have a copy of.
func (g *Collector) checkBases(files *past.Lineage, path string) error {
	for _, b := range g.Branches.Kept(g.current.Load().MinAge) {
		if files.FoundAt(b.Pos) {
			return &BranchError{b.Name, path}
		}
	}
	return nil
}
