package past

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/sqlite"
)

// wholeDatabases adds to paths the other files of each database that one of them is a part
// of. A main file under a newer log, or the reverse, has other rows than it ever had.
func (v *View) wholeDatabases(paths []string) []string {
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
func (v *View) hasDatabase(main string) bool {
	files := v.filesAt(main)
	hasCompanion := slices.ContainsFunc(sqlite.Files(main)[1:], func(part string) bool { return len(v.filesAt(part)) > 0 })
	return hasCompanion && (slices.ContainsFunc(files, v.isDatabase) || slices.ContainsFunc(files, isPaged))
}

func (v *View) isDatabase(n *Node) bool {
	return n.kind == unix.S_IFREG && slices.ContainsFunc([]state{n.at(Now), n.at(0)}, func(s state) bool {
		head := make([]byte, len(sqlite.Magic))
		l, err := v.layoutOf(s)
		return err == nil && l.size >= int64(len(sqlite.Magic)) && l.read(head, 0) == nil && string(head) == sqlite.Magic
	})
}

// isPaged reports a file that consists of whole pages.
func isPaged(n *Node) bool { return n.stat().Size > 0 && n.stat().Size%sqlite.SmallestPage == 0 }

// filesAt returns the files that a path leads to now, and is to lead to.
func (v *View) filesAt(path string) []*Node {
	return slices.DeleteFunc([]*Node{v.find(path, now).now, v.find(path, want).want}, func(n *Node) bool { return !n.isFile() })
}
