package gc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"parallax/cow/internal/inventory"
)

// A Reason says why saved contents leave history.
type Reason string

// The reasons.
const (
	Regenerable Reason = "regenerable"
	Bulky       Reason = "bulky"
	Oldest      Reason = "oldest" // its snapshot is pruned
	Requested   Reason = "requested"
)

// A Loss is saved contents that are gone for good.
type Loss struct {
	Path   string // a folder ends in a slash, and stands for some of the files below it
	Reason Reason
	Files  int
	Size   int64
}

type lossKey struct {
	path   string
	reason Reason
}

// losses has the bytes that each file has lost.
type losses struct {
	files   map[lossKey]int64
	folders map[string]string // of the regenerable ones
}

func (l *losses) add(why Reason, items []*inventory.Item) {
	if l.files == nil {
		l.files, l.folders = map[lossKey]int64{}, map[string]string{}
	}
	for _, item := range items {
		l.files[lossKey{item.Path, why}] += item.Size
		if why == Regenerable {
			l.folders[item.Path] = item.Regenerable + "/"
		}
	}
}

// list names each file if there are few, and else folders, the largest first.
func (l *losses) list() []Loss {
	const few, most, deepest = 20, 5000, 16
	list := l.atDepth(1)
	for depth := 2; depth <= deepest && len(list) <= few; depth++ {
		finer := l.atDepth(depth)
		if len(finer) > few {
			break
		}
		list = finer
	}
	if len(list) <= most {
		return list
	}
	rest := map[Reason]Loss{}
	for _, loss := range list[most:] {
		rest[loss.Reason] = Loss{"./", loss.Reason, rest[loss.Reason].Files + loss.Files, rest[loss.Reason].Size + loss.Size}
	}
	return slices.AppendSeq(list[:most], maps.Values(rest))
}

// atDepth sums up what lies deeper, but keeps the name of a file that is alone in its sum.
func (l *losses) atDepth(depth int) []Loss {
	sums := map[lossKey]Loss{}
	for file, size := range l.files {
		key, name := lossKey{cutPath(file.path, depth), file.reason}, file.path
		if file.reason == Regenerable {
			key.path = l.folders[file.path]
		}
		sum := sums[key]
		if sum.Files > 0 || file.reason == Regenerable {
			name = key.path
		}
		sums[key] = Loss{name, file.reason, sum.Files + 1, sum.Size + size}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b Loss) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Reason, b.Reason))
	})
}

// cutPath returns the first names of a path. If there are more, it ends in a slash.
func cutPath(path string, names int) string {
	parts := strings.SplitAfterN(path, "/", names+1)
	if len(parts) <= names {
		return path
	}
	return strings.TrimSuffix(path, parts[names])
}
