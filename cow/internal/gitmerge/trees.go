package gitmerge

import (
	"errors"

	"parallax/cow/internal/gitgraph"
	lines "parallax/cow/internal/merge"
)

var errClash = errors.New("both sides have changed the same thing")

// mergeTrees takes the base, ours and theirs. It follows no renames: a file that one side has
// moved and the other has changed is a clash.
func mergeTrees(g *gitgraph.Graph, sides []gitgraph.Leaf, depth int) (map[string]gitgraph.Leaf, error) {
	merged := map[string]gitgraph.Leaf{}
	return merged, g.Beside(sides, depth, func(name string, leaves []gitgraph.Leaf) error {
		leaf, err := mergeLeaves(g, leaves, depth)
		if leaf.ID != "" {
			merged[name] = leaf
		}
		return err
	})
}

func mergeLeaves(g *gitgraph.Graph, sides []gitgraph.Leaf, depth int) (none gitgraph.Leaf, _ error) {
	base, ours, theirs := sides[0], sides[1], sides[2]
	if leaf, ok := pick(base, ours, theirs); ok {
		return leaf, nil
	}
	isFolder := func(l gitgraph.Leaf) bool { return l.IsTree() || l == none }
	if !isFolder(ours) || !isFolder(theirs) {
		return mergeFiles(g, base, ours, theirs)
	}
	leaves, err := mergeTrees(g, sides, depth+1)
	if err != nil || len(leaves) == 0 {
		return none, err
	}
	return g.MakeTree(leaves), nil
}

// pick is not ok if both sides have changed a value, and differently.
func pick[T comparable](base, ours, theirs T) (_ T, ok bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeFiles merges lines as the working files are merged, so that both come out alike.
func mergeFiles(g *gitgraph.Graph, base, ours, theirs gitgraph.Leaf) (none gitgraph.Leaf, _ error) {
	mode, ok := pick(base.Mode, ours.Mode, theirs.Mode)
	if !ok || !base.IsFile() || !ours.IsFile() || !theirs.IsFile() {
		return none, errClash
	}
	if id, ok := pick(base.ID, ours.ID, theirs.ID); ok {
		return gitgraph.Leaf{Mode: mode, ID: id}, nil
	}
	old, errOld := g.Blob(base.ID)
	first, errFirst := g.Blob(ours.ID)
	second, errSecond := g.Blob(theirs.ID)
	if err := errors.Join(errOld, errFirst, errSecond); err != nil {
		return none, err
	}
	text, ok := lines.Text(old, first, second)
	if !ok {
		return none, errClash
	}
	return gitgraph.Leaf{Mode: mode, ID: g.MakeBlob(text)}, nil
}
