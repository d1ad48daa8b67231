package gitgraph

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // it is how git names objects
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// What a Graph makes, it can read at once. It writes nothing: Made has the files.

func (o object) encoded() []byte {
	return append(fmt.Appendf(nil, "%s %d\x00", o.kind, len(o.data)), o.data...)
}

func (g *Graph) add(kind string, data []byte) (id string) {
	o, hash := object{kind, data}, sha256.New()
	if g.stores[0].idSize == sha1.Size {
		hash = sha1.New() //nolint:gosec // as above
	}
	hash.Write(o.encoded())
	id = hex.EncodeToString(hash.Sum(nil))
	g.made[id] = o
	return id
}

// MakeBlob returns the id of some contents.
func (g *Graph) MakeBlob(data []byte) string { return g.add(kindBlob, data) }

// MakeTree returns a folder of leaves.
func (g *Graph) MakeTree(leaves map[string]Leaf) Leaf {
	key := func(name string) string { // git sorts a folder as if it ended in a slash
		if leaves[name].IsTree() {
			return name + "/"
		}
		return name
	}
	var data []byte
	for _, name := range slices.SortedFunc(maps.Keys(leaves), func(a, b string) int { return strings.Compare(key(a), key(b)) }) {
		id, _ := hex.DecodeString(leaves[name].ID) // it was made of bytes
		data = append(fmt.Appendf(data, "%o %s\x00", leaves[name].Mode, name), id...)
	}
	return Leaf{modeTree, g.add(kindTree, data)}
}

// MakeMerge returns a commit with two parents, which must be readable. Who is a name and an address
// in angle brackets. It is dated as the later parent, so that the same merge always has the same id.
func (g *Graph) MakeMerge(tree Leaf, first, second, who, message string) string {
	signed := fmt.Sprintf("%s %d +0000", who, max(g.commit(first).time, g.commit(second).time))
	return g.add(kindCommit, fmt.Appendf(nil, "tree %s\nparent %s\nparent %s\nauthor %s\ncommitter %s\n\n%s\n", tree.ID, first, second, signed, signed, message))
}

// Made returns the loose file of an object that g has made, and its name among the objects, or nil.
func (g *Graph) Made(id string) (name string, file []byte) {
	o, found := g.made[id]
	if !found {
		return "", nil
	}
	var buf bytes.Buffer
	w := zlib.NewWriter(&buf)
	_, _ = w.Write(o.encoded()) // a buffer takes everything
	_ = w.Close()
	return looseName(id), buf.Bytes()
}
