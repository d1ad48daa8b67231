package baseline

import (
	"cmp"
	"slices"

	"parallax/cow/internal/folder"
)

// An Exception is a path that is not covered, or only against its deletion.
type Exception struct {
	Path string   // that of a directory ends in a slash
	Size int64    // of a file
	Why  Omission // 0 for a file that is held by a link
}

func (o Omission) String() string {
	return map[Omission]string{
		covered: "linked", Regenerable: "regenerable", OtherFilesystem: "filesystem", OtherStore: "store",
		Unreadable: "unreadable", NoRoom: "no_room", Forgotten: "forgotten",
	}[o]
}

// Coverage says what the baseline has.
type Coverage struct {
	Exists       bool
	Files, Bytes int64 // to which every change can be taken back
	Pending      int64 // files that have yet to be read, and directories to be listed
	// Exceptions has the largest first.
	Exceptions []Exception
	// Size is the room that the baseline takes on the disk.
	Size int64
}

// Coverage reads no file.
func (b *Baseline) Coverage() (c Coverage, _ error) {
	if err := b.follow(); err != nil {
		return c, err
	}
	b.withTable(func(t *table) {
		c.Exists, c.Size = true, t.stored+b.file.all
		for n := range t.root.all() {
			switch {
			case n.omitted != covered:
				c.except(n)
			case t.pending[n] && (n.dir == nil || !n.listed()):
				c.Pending++
			case n.contents.shared() && !isGitObject(n.path()):
				c.except(n)
			case n.isRegular():
				c.Files, c.Bytes = c.Files+1, c.Bytes+n.size
			case n.dir == nil:
				c.Files++
			}
		}
	})
	if info, err := b.rec.Folder.Root.Lstat(folder.LinksDir); err == nil && c.Exists {
		c.Size += info.Size()
	}
	slices.SortFunc(c.Exceptions, func(a, b Exception) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Path, b.Path)) })
	return c, nil
}

func (c *Coverage) except(n *node) {
	e := Exception{Path: n.path(), Why: n.omitted}
	if n.isRegular() {
		e.Size = n.size
	} else if n.dir != nil {
		e.Path += "/"
	}
	c.Exceptions = append(c.Exceptions, e)
}
