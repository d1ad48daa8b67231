package tree

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// The baseline holds some files by a second link, which is named after the inode number. That
// link is no name of the file: it is never shown, and nothing is written through it.

// Links counts the names of the inode that st describes. It needs no lock.
func (t *Tree) Links(st *unix.Stat_t) uint64 {
	links := uint64(st.Nlink) //nolint:unconvert // it has 32 bits on arm64
	if t.linkedByStore(st) {
		links--
	}
	return links
}

// Links is Tree.Links.
func (p *Pin) Links(st *unix.Stat_t) uint64 { return p.tree.Links(st) }

// LinkName is that of the store's link to an inode.
func LinkName(ino uint64) string { return strconv.FormatUint(ino, 10) }

func (t *Tree) linkedByStore(st *unix.Stat_t) bool {
	if st.Nlink < 2 || st.Mode&unix.S_IFMT != unix.S_IFREG || t.config.Links == 0 {
		return false
	}
	var link unix.Stat_t
	return unix.Fstatat(t.config.Links, LinkName(st.Ino), &link, unix.AT_SYMLINK_NOFOLLOW) == nil && keyOf(&link) == keyOf(st)
}

// LinksFD is a descriptor of the directory of those links, or 0. It needs no lock.
func (t *Tree) LinksFD() int { return t.config.Links }

// WithNumber returns the inodes in use that have a number in their own filesystems. They come without references.
func (t *Tree) WithNumber(ino uint64) (found []*Inode) {
	for device := range t.devices {
		if n := t.inodes[key{device, ino}]; n != nil {
			found = append(found, n)
		}
	}
	return found
}
