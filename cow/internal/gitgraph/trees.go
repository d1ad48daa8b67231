package gitgraph

import (
	"maps"
	"slices"
	"strings"
)

// IsTree reports a folder.
func (l Leaf) IsTree() bool { return l.Mode == modeTree }

// IsFile reports a regular file.
func (l Leaf) IsFile() bool { return l.Mode&0o170000 == 0o100000 }

// Top returns the tree of a commit. An empty id stands for a branch that has no commit yet.
func (g *Graph) Top(id string) (Leaf, error) {
	if id == "" {
		return Leaf{}, nil
	} else if c := g.commit(id); c != nil {
		return Leaf{modeTree, c.tree}, nil
	}
	return Leaf{}, ErrMissing
}

// Blob returns the contents of a file.
func (g *Graph) Blob(id string) ([]byte, error) {
	const longestHeader = 32
	o, err := g.load(id, true)
	if err == nil && (o.kind != kindBlob || len(o.data) > maxObject-longestHeader) { // it may have been cut
		return nil, ErrDamaged
	}
	return o.data, err
}

// Beside calls visit for each name in some folders, in order, with what each of them has there. What is
// no folder counts as an empty one. A name that git would not check out is damage.
func (g *Graph) Beside(folders []Leaf, depth int, visit func(name string, leaves []Leaf) error) (err error) {
	all, names := make([]map[string]Leaf, len(folders)), []string(nil)
	for i, folder := range folders {
		if folder.IsTree() && err == nil {
			all[i], err = g.tree(folder.ID)
			names = slices.AppendSeq(names, maps.Keys(all[i]))
		}
	}
	if depth > maxDepth || slices.ContainsFunc(names, isForbidden) {
		return ErrDamaged
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for i := 0; i < len(names) && err == nil; i++ {
		leaves := make([]Leaf, len(folders))
		for j := range folders {
			leaves[j] = all[j][names[i]]
		}
		err = visit(names[i], leaves)
	}
	return err
}

func isForbidden(name string) bool {
	return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "/")
}
