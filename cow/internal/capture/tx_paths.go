package capture

import (
	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// PathOf returns the path of a name, or "" if its directory has been deleted.
func (tx *Tx) PathOf(name tree.Name) string { return pathOf(tx.tree, name) }

func pathOf(t *tree.Tree, name tree.Name) string {
	if t.Top(name.Dir) == t.Root {
		return t.PathOf(name)
	}
	return ""
}

// Paths returns every path in the workspace that leads to n. The first call for a
// file with unseen hard links walks the tree.
func (tx *Tx) Paths(n *tree.Inode) (paths []string, _ error) {
	t := tx.tree
	var st unix.Stat_t
	if !n.IsDir() {
		if err := t.Stat(n, &st); err != nil {
			return nil, err
		}
	}
	links := t.Links(&st)
	if links <= 1 && t.Top(n) == t.Root {
		return []string{t.Path(n)}, nil
	}
	names, err := t.AllNames(n, links)
	for _, name := range names {
		if path := tx.PathOf(name); path != "" {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// At returns what is at name, or nil. It comes without a reference.
func (tx *Tx) At(name tree.Name) *tree.Inode {
	n, err := tx.tree.Lookup(name, new(unix.Stat_t))
	if err != nil {
		return nil
	}
	tx.tree.Release(n, 1)
	return n
}
