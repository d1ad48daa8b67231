// Package opgen draws random file operations from a seed.
//
// It aims at what exists and at what was touched last, since faults hide in
// sequences on one inode, and now and then at the wrong kind of thing, since
// errors must match too. No path or symlink that it makes leads upwards, so
// operations stay inside the worker's directory.
package opgen

import (
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/manifest"
	"parallax/cmd/internal/e2e/worker"
)

const (
	block    = 4096
	slots    = 4
	maxDepth = 3
)

var (
	names = []string{
		"a", "b", "c", "d", "e", "f", "g", "h", ".hidden", "-rf", "two words", "new\nline",
		"\xff\xfe\x01", "caf\u00e9", "cafe\u0301", `back\slash"`, strings.Repeat("n", 255),
	}
	fileModes  = []uint32{0o644, 0o644, 0o644, 0o666, 0o600, 0o755, 0o444, 0o200, 0, 0o4755, 0o2755, 0o6711, 0o2644, 0o1644}
	dirModes   = []uint32{0o755, 0o755, 0o755, 0o777, 0o700, 0o555, 0o1777, 0o2775}
	xattrNames = []string{"user.a", "user.b", "user.with space"}
)

// Held maps one worker's slots to the paths that were opened into them.
type Held map[int]string

// Generator draws operations for any number of workers on one tree.
type Generator struct {
	rng *rand.Rand

	// What is believed to exist, with the most recently touched last.
	files, dirs, others []string

	held Held // of the worker being drawn for
}

// New returns a generator that believes the tree to be empty.
func New(rng *rand.Rand) *Generator { return &Generator{rng: rng} }

// See tells the generator what the tree holds.
func (g *Generator) See(tree manifest.Manifest) {
	var files, dirs, others []string
	for _, e := range tree {
		switch {
		case e.Path == ".":
		case e.IsDir():
			dirs = append(dirs, e.Path)
		case e.IsRegular():
			files = append(files, e.Path)
		default:
			others = append(others, e.Path)
		}
	}
	g.files, g.dirs, g.others = keepOrder(g.files, files), keepOrder(g.dirs, dirs), keepOrder(g.others, others)
}

// keepOrder sorts now as in old, with what is new first.
func keepOrder(old, now []string) []string {
	rank := make(map[string]int, len(old))
	for i, p := range old {
		rank[p] = i + 1
	}
	slices.SortStableFunc(now, func(a, b string) int { return rank[a] - rank[b] })
	return now
}

// Step returns one operation, or a few that belong together, for the worker
// that has these descriptors. A Store is always alone in its step.
func (g *Generator) Step(held Held) []worker.Op {
	g.held = held
	total := 0
	for _, s := range steps {
		total += s.weight
	}
	for n, i := g.rng.IntN(total), 0; ; i++ {
		n -= steps[i].weight
		if n < 0 {
			return steps[i].draw(g)
		}
	}
}

// Bytes returns n random bytes.
func Bytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func oneOf[T any](g *Generator, choices ...T) T { return choices[g.rng.IntN(len(choices))] }

func (g *Generator) percent(n int) bool { return g.rng.IntN(100) < n }

func touch(list *[]string, p string) string {
	*list = append(slices.DeleteFunc(*list, func(q string) bool { return q == p }), p)
	return p
}

func (g *Generator) forget(p string) string {
	for _, list := range []*[]string{&g.files, &g.dirs, &g.others} {
		*list = slices.DeleteFunc(*list, func(q string) bool { return q == p || strings.HasPrefix(q, p+"/") })
	}
	return p
}

func (g *Generator) pick(list *[]string) string {
	switch n := len(*list); {
	case n == 0 || g.percent(2):
		return g.place()
	case g.percent(4):
		return oneOf(g, slices.Concat(g.files, g.dirs, g.others)...)
	case g.percent(40):
		return touch(list, oneOf(g, (*list)[max(0, n-3):]...))
	default:
		return touch(list, oneOf(g, *list...))
	}
}

func (g *Generator) file() string { return g.pick(&g.files) }

func (g *Generator) anything() string {
	return g.pick(oneOf(g, &g.files, &g.files, &g.files, &g.dirs, &g.others))
}

func (g *Generator) parent() string {
	if len(g.dirs) > 0 && g.percent(75) {
		if dir := oneOf(g, g.dirs...); strings.Count(dir, "/") < maxDepth {
			return dir
		}
	}
	return "."
}

// place returns a path that is usually free.
func (g *Generator) place() string { return path.Join(g.parent(), oneOf(g, names...)) }

// aim points op at a held descriptor or at a file.
func (g *Generator) aim(op worker.Op) worker.Op {
	if slot := 1 + g.rng.IntN(slots); g.held[slot] != "" && g.percent(50) {
		op.Slot = slot
	} else {
		op.Path = g.file()
	}
	return op
}

// offset favours the edges of blocks, small and large.
func (g *Generator) offset() int64 {
	edge := int64(block * oneOf(g, 0, 0, 0, 1, 1, 2, 3, 4, 16, 17, 64))
	return max(0, edge+oneOf(g, 0, 0, 0, -1, 1, g.rng.Int64N(block)))
}

func (g *Generator) length() int64 {
	if g.percent(1) {
		return 1<<20 + block + 1 // more than one FUSE request carries
	}
	return oneOf(g, 1, 1+g.rng.Int64N(200), 1+g.rng.Int64N(200), block, block, block+1, 1+g.rng.Int64N(5*block), 17*block)
}

func (g *Generator) data() []byte {
	if g.percent(5) {
		return make([]byte, g.length()) // zeros, which are not a hole
	}
	return Bytes(g.rng, int(g.length()))
}

// owner is mostly one that the caller may choose.
func (g *Generator) owner() (uid, gid int) {
	if os.Geteuid() == 0 {
		return oneOf(g, -1, 0, 1234, 65534), oneOf(g, 0, 4321, 65534)
	}
	return oneOf(g, -1, os.Geteuid(), os.Geteuid(), 0), os.Getegid()
}

func (g *Generator) hold(op worker.Op) worker.Op {
	op.Kind, op.Slot = worker.Open, 1+g.rng.IntN(slots)
	op.Flags |= unix.O_RDWR
	g.held[op.Slot] = op.Path
	return op
}
