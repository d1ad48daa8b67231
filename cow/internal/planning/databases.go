package planning

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
	"parallax/cow/internal/sqlite"
)

// wholeDatabases adds to paths the other files of each database that one of them is a part
// of. A main file under a newer log, or the reverse, has other rows than it ever had.
func (v view) wholeDatabases(paths []string) []string {
	whole := slices.Clone(paths)
	for _, path := range paths {
		main, _ := sqlite.Main(path)
		if !v.hasDatabase(main) {
			continue
		}
		for _, part := range sqlite.Files(main) {
			if len(v.filesAt(part)) > 0 {
				whole = append(whole, part)
			}
		}
	}
	return whole
}

// hasDatabase knows one that is encrypted by its companions and its size.
func (v view) hasDatabase(main string) bool {
	files := v.filesAt(main)
	hasCompanion := slices.ContainsFunc(sqlite.Files(main)[1:], func(part string) bool { return len(v.filesAt(part)) > 0 })
	return hasCompanion && (slices.ContainsFunc(files, v.isDatabase) || slices.ContainsFunc(files, isPaged))
}

func (v view) isDatabase(n *past.Node) bool {
	return n.Kind == unix.S_IFREG && slices.ContainsFunc([]past.State{n.At(past.Now), n.At(0)}, func(s past.State) bool {
		head := make([]byte, len(sqlite.Magic))
		l, err := v.LayoutOf(s)
		return err == nil && l.Size >= int64(len(sqlite.Magic)) && l.Read(head, 0) == nil && string(head) == sqlite.Magic
	})
}

// isPaged reports a file that consists of whole pages.
func isPaged(n *past.Node) bool {
	return n.Present().Size > 0 && n.Present().Size%sqlite.SmallestPage == 0
}

// filesAt returns the files that a path leads to now, and is to lead to.
func (v view) filesAt(path string) []*past.Node {
	return slices.DeleteFunc([]*past.Node{v.Find(path, past.AsNow).Now, v.Find(path, past.AsWanted).Want}, func(n *past.Node) bool { return !n.IsFile() })
}
