// Package gitindex owns git's index files. It tells a refresh from a change to what is
// staged, lists the tracked paths, and writes an index with some entries exchanged. The
// format is that of gitformat-index(5).
package gitindex

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
)

// SameEntries reports whether two index files stage the same things, and so differ
// at most in stat data and caches. It is false if either does not parse.
//
// A split index holds only its differences from a shared file. Given a name such as
// "sharedindex.1f3a…", read returns the contents of that file, or nil.
func SameEntries(a, b []byte, read func(name string) []byte) bool {
	x, y := parse(a), parse(b)
	if x == nil || y == nil || x.idSize != y.idSize || !bytes.Equal(x.resolveUndo, y.resolveUndo) {
		return false
	}
	if x.split.equal(y.split) && slices.EqualFunc(x.entries, y.entries, entry.same) {
		return true
	}
	return x.join(read) && y.join(read) && slices.EqualFunc(x.entries, y.entries, entry.same)
}

// Digest is the same for index files that stage the same things. It is empty for one
// that does not parse, or is split.
func Digest(data []byte) string {
	x := parse(data)
	if x == nil || !x.join(func(string) []byte { return nil }) {
		return ""
	}
	hash := sha256.New()
	for _, e := range x.entries {
		fmt.Fprintf(hash, "%s\x00%s%o %x %x\x00", e.path, e.id, e.mode, e.flags, e.extended)
	}
	hash.Write(x.resolveUndo)
	return string(hash.Sum(nil))
}
