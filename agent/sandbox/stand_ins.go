package sandbox

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// standIns are the copies of settings that a session reads at the real files' own paths, for tools
// that nothing can lead elsewhere. With namespaces they are mounted there. Without, the broker hands them over.
type standIns struct {
	copies map[string]string // by the real path, free of symlinks
	names  []string          // the last elements of the paths that lead to those
}

// addStandIns comes after every other grant. A file that is open and needs no change stays itself.
func (p *plan) addStandIns(files []fileInPlace) {
	p.standIns.copies = map[string]string{}
	for _, file := range files {
		path := p.ask(file.Path)
		if withinAny(path, p.sealed) || p.mayWrite(path) || !file.Altered && p.opens(path) {
			continue
		}
		p.add(file.copy, read, nil) // a mount does not bring the rule of its folder along
		p.standIns.copies[path] = file.copy
		p.standIns.names = append(p.standIns.names, filepath.Base(path), filepath.Base(file.Path))
	}
}

func (s standIns) paths() []string { return slices.Sorted(maps.Keys(s.copies)) }

func (s standIns) binds() (all []bind) {
	for _, path := range s.paths() {
		all = append(all, bind{Path: path, Source: s.copies[path]})
	}
	return all
}

// of returns the copy for a path as a program has spelled it, or "".
func (s standIns) of(path string) string {
	if !slices.Contains(s.names, filepath.Base(path)) {
		return ""
	}
	return s.copies[fspath.Resolve(path)]
}

// readFilter passes over the flags with which programs walk a tree.
func readFilter(s signature, m means) program {
	const walking = unix.O_DIRECTORY | unix.O_PATH | unix.O_NOFOLLOW
	if !m.StandIns {
		return allow
	}
	return append(ifWord(atArgs+8*uint32(s.flags-1), walking, 0, ask), allow...)
}

// onRead leaves all to Landlock but the files that have a stand-in.
func (b *broker) onRead(c *fileCall, path string) error {
	if standIn := b.plan.standIns.of(path); standIn != "" {
		return c.open(standIn, unix.O_RDONLY)
	}
	return errProceed
}

// tellOfClosedSettings is for a session that has no way to get its stand-ins.
func (t *trial) tellOfClosedSettings() {
	if t.means.StandIns && !t.means.Namespaces && !t.means.Listener {
		t.Notice("the session's tools cannot read " + strings.Join(t.plan.standIns.paths(), ", ") + "; allow user namespaces, or pass each with --read")
	}
}
