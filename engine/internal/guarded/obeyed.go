package guarded

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/fusefs"
)

// obeyed has the files that the settings of a repository make git run or read as settings,
// wherever they lie, and the folders on the way to them. Each has its rule.
type obeyed struct {
	names          []string // in their own letter case
	files, folders map[string]string
}

// Obeying adds such files, by their absolute paths.
func (l Layout) Obeying(root, rule string, files []string) (_ Layout, changed bool) {
	next := obeyed{slices.Clip(l.obeyed.names), map[string]string{}, map[string]string{}}
	maps.Copy(next.files, l.obeyed.files)
	maps.Copy(next.folders, l.obeyed.folders)
	for _, file := range files {
		name, within := strings.CutPrefix(file, root+"/")
		key := strings.ToLower(name)
		if !within || next.files[key] != "" {
			continue
		}
		next.names, next.files[key], changed = append(next.names, name), rule, true
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			next.folders[dir] = rule
		}
	}
	l.obeyed = next
	return l, changed
}

func (o obeyed) at(name string) (file, folder string) {
	if len(o.names) == 0 {
		return "", ""
	}
	name = strings.ToLower(name)
	return o.files[name], o.folders[name]
}

// check refuses removal too: an installer of hooks removes the old one before it finds that it cannot write the new.
func (o obeyed) check(c fusefs.Change) (rule string) {
	for _, name := range []string{c.Path, c.To} {
		file, folder := o.at(name)
		if file != "" {
			return file
		} else if folder != "" && (c.Op == fusefs.OpMove || c.Op == fusefs.OpCreate && c.Type != unix.S_IFDIR) {
			return folder
		}
	}
	return ""
}

// Paths lists the guarded files and folders that a repository could track, as paths from the top.
func (l Layout) Paths() (paths []string) {
	for _, dir := range append([]string{"."}, l.folders...) {
		for _, name := range slices.Concat(agentSettings(), l.agents, editorTasks) {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return append(paths, slices.DeleteFunc(slices.Clone(l.obeyed.names), func(name string) bool { return l.roleOf(name) != plain })...)
}
