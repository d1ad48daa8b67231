package cow

import "golang.org/x/sys/unix"

// PathOf returns the path of a name, or "" if its directory has been deleted.
func (tx *Tx) PathOf(name Name) string {
	if t := tx.s.tree; t.Top(name.Dir) == t.Root {
		return t.PathOf(name)
	}
	return ""
}

// Paths returns every path in the workspace that leads to n. The first call for a
// file with unseen hard links walks the tree.
func (tx *Tx) Paths(n *Inode) (paths []string, _ error) {
	t := tx.s.tree
	var st unix.Stat_t
	if !n.IsDir() {
		if err := t.Stat(n, &st); err != nil {
			return nil, err
		}
	}
	if st.Nlink <= 1 && t.Top(n) == t.Root {
		return []string{t.Path(n)}, nil
	}
	for _, name := range t.AllNames(n, uint64(st.Nlink)) { //nolint:unconvert // it has 32 bits on arm64
		if path := tx.PathOf(name); path != "" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}
