package home

import (
	"crypto/rand"
	"io/fs"
	"path"
	"slices"
	"time"
)

// At one start, a session that can download gets about this many entries of trees.
var treeEntries = 20_000

// A tree is a folder of the user's cache that the home must have whole or not at all, with a link for each file.
type tree struct {
	name string
	made time.Time
}

func (m *mirror) noteTree(p pair, base string) {
	if _, err := p.own.Lstat(base); err == nil {
		return
	}
	if info, err := p.users.Lstat(base); err == nil && (m.all || m.isRecent(info)) {
		m.found = append(m.found, tree{path.Join(p.name, base), info.ModTime()})
	}
}

// plantTrees takes the newest first.
func (m *mirror) plantTrees(top pair) error {
	slices.SortFunc(m.found, func(a, b tree) int { return b.made.Compare(a.made) })
	plain := &mirror{cache: &cache{witnesses: "/"}, source: m.source}
	for _, t := range m.found {
		if m.partial = !m.all && plain.entries >= treeEntries; m.partial {
			return nil
		} else if err := ignore(plain.plant(top, t.name), fs.ErrNotExist, fs.ErrExist, fs.ErrPermission); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) plant(top pair, name string) error {
	users, err := subRoot(top.users, "."+name)
	if err != nil {
		return err
	}
	defer users.Close()
	temporary := ".parallax-" + rand.Text()
	if err := top.own.Mkdir(temporary, 0o755); err != nil {
		return err
	}
	defer top.own.RemoveAll(temporary) //nolint:errcheck // it has been moved, or else holds only links
	own, err := subRoot(top.own, temporary)
	if err != nil {
		return err
	}
	defer own.Close()
	if err := m.folder(pair{users: users, own: own, name: name}, true); err != nil {
		return err
	}
	return top.own.Rename(temporary, "."+name)
}
