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
	names, err := t.AllNames(n, uint64(st.Nlink)) //nolint:unconvert // it has 32 bits on arm64
	for _, name := range names {
		if path := tx.PathOf(name); path != "" {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Names returns the names that n is known by in the workspace, and their paths. With
// all, it finds the others too, which the first time walks the tree.
func (s *Store) Names(n *Inode, all bool) (names []Name, paths []string) {
	_ = s.locked(func() error { // a closed store has none
		t, tx := s.tree, Tx{s: s}
		var st unix.Stat_t
		known := t.NamesOf(n)
		if all && t.Stat(n, &st) == nil && st.Nlink > 1 {
			if found, err := t.AllNames(n, uint64(st.Nlink)); err == nil { //nolint:unconvert // it has 32 bits on arm64
				known = found
			} else {
				known = t.NamesOf(n)
			}
		}
		for _, name := range known {
			if path := tx.PathOf(name); path != "" {
				names, paths = append(names, name), append(paths, path)
			}
		}
		return nil
	})
	return names, paths
}

// At returns what is at name, or nil. It comes without a reference.
func (tx *Tx) At(name Name) *Inode {
	n, err := tx.s.tree.Lookup(name, new(unix.Stat_t))
	if err != nil {
		return nil
	}
	tx.s.tree.Release(n, 1)
	return n
}
