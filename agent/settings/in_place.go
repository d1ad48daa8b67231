package settings

import (
	"path/filepath"
	"slices"
)

// readPrefixes returns a reader for each installation with settings, since one's registry is not another's.
func (r *reader) readPrefixes() (all []*reader) {
	for _, prefix := range r.Prefixes {
		installed := &reader{User: r.User, Settings: r.Settings, tool: r.tool, matcher: r.matcher, seen: slices.Clip(r.seen)}
		for _, p := range r.perPrefix {
			for _, name := range matching(prefix, p.path) {
				if path := filepath.Join(prefix, name); !r.isLedAway(path) {
					installed.readFile(File{Path: path, system: true}, p.format, 0)
				}
			}
		}
		if len(installed.seen) > len(r.seen) {
			all = append(all, installed)
		}
	}
	return all
}

// isLedAway reports a file whose copy a variable already leads to.
func (r *reader) isLedAway(path string) bool {
	return slices.ContainsFunc(r.Files, func(f File) bool { return f.Path == path && f.Instead != "" })
}

// readAbove is for the tools that die of a closed file above a project, as in the home.
func (r *reader) readAbove() {
	if len(r.above) == 0 || len(r.Projects) == 0 {
		return
	}
	home, _ := filepath.EvalSymlinks(r.Home) // there may be none
	for dir := r.Projects[0]; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, p := range r.above {
			path := filepath.Join(dir, p.path)
			// Outside the home, a stranger's symlink could lead to any file of the user's.
			if resolved, err := filepath.EvalSymlinks(path); err == nil && (resolved == path || dir == home) {
				r.readFile(File{Path: path, system: true, above: true}, p.format, 0)
			}
		}
	}
}
