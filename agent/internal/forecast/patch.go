package forecast

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallax/agent/internal/repository"
	"parallax/internal/fspath"
)

// Hook managers put unstaged changes aside as a patch, and apply that after the hooks. The
// header of each file's part names the blobs that it leads from and to, so no hunk need be read.

// A patch is what a diff of git's does to one path. The ids may be abbreviated, and are "" if it names none.
type patch struct{ path, from, to string }

// parsePatches reads diffs, or mails with diffs. A renamed file counts under both names.
func parsePatches(text io.Reader) (all []patch) {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 64*maxSize)
	for inHeader := false; lines.Scan(); {
		line := strings.TrimSuffix(lines.Text(), "\r")
		if names, found := strings.CutPrefix(line, "diff --git a/"); found {
			from, to, _ := strings.Cut(names, " b/")
			if all, inHeader = append(all, patch{path: from}), from == to; !inHeader {
				all = append(all, patch{path: to})
			}
		} else if ids, found := strings.CutPrefix(line, "index "); found && inHeader {
			ids, _, _ = strings.Cut(ids, " ")
			last := &all[len(all)-1]
			last.from, last.to, _ = strings.Cut(ids, "..")
			inHeader = false
		}
	}
	return all
}

// patches reads those in the files that the command names, or on its input. A pipe cannot be read ahead.
func (f *forecast) patches() (all []patch) {
	names := slices.Concat(f.Words, f.paths)
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		switch {
		case name == "-":
			name = f.Process + "/fd/0"
		case filepath.IsAbs(name):
			name = f.Process + "/root" + name
		default:
			name = f.Dir + "/" + name
		}
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			all = append(all, parsePatches(io.LimitReader(file, 1<<30))...)
			_ = file.Close() // nothing was written
		}
	}
	return all
}

// applyPatches is for apply and am.
func (f *forecast) applyPatches() {
	if f.resumes() || f.has("--cached") || f.has("--check", "--stat", "--numstat", "--summary") && !f.has("--apply") {
		return
	}
	present := map[string][]string{} // the ids that a file has by then
	for _, p := range f.patches() {
		if !slices.ContainsFunc(f.guarded, func(guarded string) bool { return fspath.Within(p.path, guarded) }) || !filepath.IsLocal(p.path) {
			continue
		}
		if f.has("-R", "--reverse") {
			p.from, p.to = p.to, p.from
		}
		if present[p.path] == nil {
			present[p.path] = readFile(f.repo.Top, p.path).ids()
		}
		result, known := f.named(p.path, p.to)
		if !known || !slices.ContainsFunc(present[p.path], func(id string) bool { return strings.HasPrefix(id, p.from) }) {
			f.refusal = &Refusal{p.path, unknown}
			return
		}
		f.put(p.path, result)
		present[p.path] = []string{cmp.Or(result.id, noID)}
	}
}

// noID is how a patch names a file that is not there.
var noID = strings.Repeat("0", 64)

func (f file) ids() []string {
	if !f.exists {
		return []string{noID}
	}
	return repository.IDs(f.contents)
}

// named finds the version that an abbreviated id stands for.
func (f *forecast) named(path, prefix string) (_ version, found bool) {
	const shortest = 4
	if len(prefix) < shortest || strings.Trim(prefix, "0123456789abcdef") != "" {
		return version{}, false
	} else if strings.HasPrefix(noID, prefix) {
		return version{}, true
	}
	id, _ := f.repo.Remembered(path, prefix)
	if id == "" {
		id = f.resolve(prefix + "^{blob}")
	}
	return version{"100644", id}, id != ""
}
