package gitgraph

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
)

const modeTree, modeSubmodule = 0o040000, 0o160000

// maxDepth is that of the deepest tree, as in git.
const maxDepth = 4096

// A Graph reads objects from the first of several stores that has them. It is not safe for concurrent use.
type Graph struct {
	// Shallow has the commits whose parents the repository does without.
	Shallow map[string]bool

	stores  []*Store
	commits map[string]*commit
	trees   map[string]map[string]Leaf
	made    map[string]object
}

// New takes at least one store.
func New(stores ...*Store) *Graph {
	return &Graph{stores: stores, commits: map[string]*commit{}, trees: map[string]map[string]Leaf{}, made: map[string]object{}}
}

// read leaves out the contents of a blob, which a walk has no use for.
func (g *Graph) read(id string) (object, error) { return g.load(id, false) }

func (g *Graph) load(id string, blobs bool) (o object, err error) {
	if made, found := g.made[id]; found {
		return made, nil
	}
	for _, s := range g.stores {
		o, err = s.read(id, blobs)
		if !errors.Is(err, ErrMissing) {
			break
		}
	}
	return o, err
}

type commit struct {
	id, tree string
	parents  []string
	time     int64
}

// fields returns the values of a name in the header of a commit or a tag.
func (o object) fields(name string) (values []string) {
	header, _, _ := bytes.Cut(o.data, []byte("\n\n"))
	for line := range strings.SplitSeq(string(header), "\n") {
		if value, found := strings.CutPrefix(line, name+" "); found {
			values = append(values, value)
		}
	}
	return values
}

func (o object) field(name string) string { return append(o.fields(name), "")[0] }

// peel follows tags, and returns the ids that it came by. The last is that of o.
func (g *Graph) peel(id string) (ids []string, o object, err error) {
	const mostTags = 100
	for range mostTags {
		ids = append(ids, id)
		o, err = g.read(id)
		if err != nil || o.kind != kindTag {
			return ids, o, err
		}
		id = o.field("object")
	}
	return ids, o, ErrDamaged
}

// commit returns nil unless id is a commit that can be read, or a tag of one.
func (g *Graph) commit(id string) *commit {
	if c, known := g.commits[id]; known {
		return c
	}
	ids, o, err := g.peel(id)
	if err != nil || o.kind != kindCommit {
		g.commits[id] = nil
		return nil
	}
	c := &commit{id: ids[len(ids)-1], tree: o.field("tree")}
	if !g.Shallow[c.id] {
		c.parents = o.fields("parent")
	}
	if words := strings.Fields(o.field("committer")); len(words) > 2 {
		c.time, _ = strconv.ParseInt(words[len(words)-2], 10, 64) // git takes a bad one for 0 too
	}
	g.commits[id] = c
	return c
}

// Parents returns those of a commit.
func (g *Graph) Parents(id string) []string {
	if c := g.commit(id); c != nil {
		return c.parents
	}
	return nil
}

// IsCommit reports whether id is a commit that can be read.
func (g *Graph) IsCommit(id string) bool {
	c := g.commit(id)
	return c != nil && c.id == id
}

// A Leaf is what a tree has under a name. It is zero for nothing.
type Leaf struct {
	Mode uint32
	ID   string
}

func (g *Graph) tree(id string) (map[string]Leaf, error) {
	o, err := g.read(id)
	if err != nil {
		return nil, err
	}
	leaves, idSize := map[string]Leaf{}, len(id)/2
	for rest := o.data; len(rest) > 0; rest = rest[idSize:] {
		var head []byte
		head, rest, _ = bytes.Cut(rest, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < idSize {
			return nil, ErrDamaged
		}
		leaves[name] = Leaf{uint32(mode), hex.EncodeToString(rest[:idSize])}
	}
	return leaves, nil
}

// Lookup returns what a commit has at a path. An empty id stands for a branch that has no commit yet.
func (g *Graph) Lookup(id, path string) (Leaf, error) {
	if id == "" {
		return Leaf{}, nil
	}
	c := g.commit(id)
	if c == nil {
		return Leaf{}, ErrMissing
	}
	leaf := Leaf{modeTree, c.tree}
	for name := range strings.SplitSeq(strings.TrimSuffix(path, "/"), "/") {
		if leaf.Mode != modeTree {
			return Leaf{}, nil
		}
		if g.trees[leaf.ID] == nil {
			leaves, err := g.tree(leaf.ID)
			if err != nil {
				return Leaf{}, err
			}
			g.trees[leaf.ID] = leaves
		}
		leaf = g.trees[leaf.ID][name]
	}
	return leaf, nil
}
