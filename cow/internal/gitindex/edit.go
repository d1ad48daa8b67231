package gitindex

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"path"
	"slices"
	"sort"
	"strings"
)

// The modes of entries that are no blobs.
const (
	ModeTree      = 0o040000 // only in a sparse index, under a path that ends in a slash
	ModeSubmodule = 0o160000
)

// An Index is what a file stages. The zero value stands for a missing file.
type Index struct{ entries []entry }

// Read is not ok if the file does not parse. It takes read as SameEntries does.
func Read(data []byte, read func(name string) []byte) (_ Index, ok bool) {
	x := parse(data)
	if x == nil || !x.join(read) || !slices.IsSortedFunc(x.entries, byPath) {
		return Index{}, false
	}
	return Index{x.entries}, true
}

func byPath(a, b entry) int { return cmp.Compare(a.path, b.path) }

// Staged is all that an index has for one path: nothing, one entry, or the sides of a conflict.
type Staged []entry

// Equal leaves the stat data aside.
func (s Staged) Equal(other Staged) bool { return slices.EqualFunc(s, other, entry.same) }

// Objects lists the ids, in hex, that the repository must have for s.
func (s Staged) Objects() (ids []string) {
	for _, e := range s {
		if e.mode != ModeSubmodule && e.extended&intentToAdd == 0 {
			ids = append(ids, hex.EncodeToString([]byte(e.id)))
		}
	}
	return ids
}

// Leaf returns what a commit would get of s, with the id in hex. It is not ok for a conflict.
func (s Staged) Leaf() (mode uint32, id string, ok bool) {
	if len(s) == 0 || s[0].extended&intentToAdd != 0 {
		return 0, "", true
	}
	return s[0].mode, hex.EncodeToString([]byte(s[0].id)), s[0].flags&stageBits == 0
}

// Holding returns what stages an object of a tree at name, with the marks that a user has put on s.
// An empty id stands for none.
func (s Staged) Holding(name string, mode uint32, id string) Staged {
	raw, err := hex.DecodeString(id)
	if id == "" || err != nil || (mode == ModeTree) != strings.HasSuffix(name, "/") {
		return nil
	}
	e := entry{path: name, id: string(raw), mode: mode}
	if len(s) == 1 {
		e.flags, e.extended = s[0].flags&assumeUnchanged, s[0].extended&skipWorktree
	}
	return Staged{e}
}

func (x Index) from(name string) []entry {
	return x.entries[sort.Search(len(x.entries), func(i int) bool { return x.entries[i].path >= name }):]
}

// At returns what is staged for a path.
func (x Index) At(name string) Staged {
	rest := x.from(name)
	return rest[:leading(rest, name)]
}

// leading counts the entries for name at the start of a list.
func leading(entries []entry, name string) (count int) {
	for count < len(entries) && entries[count].path == name {
		count++
	}
	return count
}

// Changed lists the paths for which later stages something else, in order.
func (x Index) Changed(later Index) (names []string) {
	for a, b := x.entries, later.entries; len(a)+len(b) > 0; {
		first := a
		if len(a) == 0 || len(b) > 0 && b[0].path < a[0].path {
			first = b
		}
		name := first[0].path
		i, j := leading(a, name), leading(b, name)
		if !Staged(a[:i]).Equal(b[:j]) {
			names = append(names, name)
		}
		a, b = a[i:], b[j:]
	}
	return names
}

// With returns x with other things staged for some paths. They get no stat data, so that git
// reads their files. One is left out if it would make a path both a file and a directory.
func (x Index) With(changes map[string]Staged) Index {
	rest := Index{slices.DeleteFunc(slices.Clone(x.entries), func(e entry) bool {
		_, changed := changes[e.path]
		return changed
	})}
	var added []entry
	for name, staged := range changes {
		if rest.obstructs(name) {
			continue
		}
		for _, e := range staged {
			e.stat = [statSize]byte{}
			added = append(added, e)
		}
	}
	all := slices.Concat(rest.entries, added)
	slices.SortStableFunc(all, byPath)
	return Index{all}
}

func (x Index) obstructs(name string) bool {
	name = strings.TrimSuffix(name, "/")
	if below := x.from(name + "/"); len(below) > 0 && strings.HasPrefix(below[0].path, name+"/") {
		return true
	}
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if len(x.At(name))+len(x.At(name+"/")) > 0 {
			return true
		}
	}
	return false
}

// Bytes returns a file for ids of idSize bytes. It has no caches, which git makes again.
func (x Index) Bytes(idSize int) []byte {
	version := uint32(2)
	if slices.ContainsFunc(x.entries, func(e entry) bool { return e.extended != 0 }) {
		version = 3
	}
	data := binary.BigEndian.AppendUint32([]byte("DIRC"), version)
	data = binary.BigEndian.AppendUint32(data, uint32(len(x.entries)))
	for _, e := range x.entries {
		data = e.appendTo(data)
	}
	if slices.ContainsFunc(x.entries, func(e entry) bool { return e.mode == ModeTree }) {
		data = append(data, "sdir\x00\x00\x00\x00"...)
	}
	return append(data, checksum(data, idSize)...)
}

func (e entry) appendTo(data []byte) []byte {
	start := len(data)
	data = append(data, e.stat[:statBeforeMode]...)
	data = binary.BigEndian.AppendUint32(data, e.mode)
	data = append(append(data, e.stat[statBeforeMode:]...), e.id...)
	flags := e.flags | uint16(min(len(e.path), lengthBits))
	if e.extended == 0 {
		data = binary.BigEndian.AppendUint16(data, flags)
	} else {
		data = binary.BigEndian.AppendUint16(data, flags|hasExtended)
		data = binary.BigEndian.AppendUint16(data, e.extended)
	}
	data = append(data, e.path...)
	return append(data, make([]byte, 8-(len(data)-start)%8)...)
}
