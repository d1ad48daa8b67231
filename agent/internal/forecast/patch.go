package forecast

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// MaxPatch is how much of a patch is looked at.
const MaxPatch = 256 << 20

// patchFiles returns the names of those that the command reads.
func (c Command) patchFiles() []string {
	if c.Name != "apply" && c.Name != "am" || c.Has("-h", "--help") || c.Has(resuming...) {
		return nil
	} else if names := slices.Concat(c.Words, c.paths); len(names) > 0 {
		return names
	}
	return []string{"-"}
}

// resuming are the options with which "git am" reads no new mail.
var resuming = strings.Fields("--continue -r --resolved --skip --abort --quit --retry --show-current-patch")

// descriptor returns the one that a name stands for, or -1.
func descriptor(name string) int {
	if name == "-" || name == "/dev/stdin" {
		return 0
	}
	for _, dir := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if fd, err := strconv.ParseUint(strings.TrimPrefix(name, dir), 10, 16); err == nil && strings.HasPrefix(name, dir) {
			return int(fd)
		}
	}
	return -1
}

// Input returns the first descriptor from which the command reads a patch, or -1.
func (c Command) Input() int {
	for _, name := range c.patchFiles() {
		if fd := descriptor(name); fd >= 0 {
			return fd
		}
	}
	return -1
}

// readPatch returns "" for a pipe that has not been read ahead.
func (f *forecast) readPatch(name string) string {
	switch fd := descriptor(name); {
	case fd >= 0 && fd == f.Input() && f.Piped != nil:
		return string(f.Piped)
	case fd >= 0:
		name = fmt.Sprint(f.Process, "/fd/", fd)
	case filepath.IsAbs(name):
		name = f.Process + "/root" + name
	default:
		name = f.Dir + "/" + name
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, MaxPatch)) // git will have the same trouble
	return string(text)
}

// patches lists what the command's patches do. Git is asked for the paths too, since it also takes diffs that name no blobs.
func (f *forecast) patches() (all []patch) {
	args := []string{"apply", "--numstat", "-z"}
	if count := f.options["-p"]; count != "" {
		args = append(args, "-p"+count)
	}
	if dir := f.options["--directory"]; dir != "" {
		args = append(args, "--directory="+dir)
	}
	for _, name := range f.patchFiles() {
		text := f.readPatch(name)
		if text == "" {
			continue
		}
		parsed := parsePatches(strings.NewReader(text))
		counts, _ := f.repo.Git(f.ctx, f.Dir, text, args...) // what it cannot read, the command will not apply
		for _, line := range repository.Fields(counts) {     // the lines added, those removed, and the path
			if words := strings.SplitN(line, "\t", 3); len(words) == 3 && !slices.ContainsFunc(parsed, func(p patch) bool { return p.path == words[2] }) {
				all = append(all, patch{path: words[2]})
			}
		}
		all = append(all, parsed...)
	}
	return all
}

// applyPatches is for apply and am.
func (f *forecast) applyPatches() {
	if f.resumes() || f.Has("--cached") || f.Has("--check", "--stat", "--numstat", "--summary") && !f.Has("--apply") {
		return
	}
	present := map[string][]string{} // the ids that a file has by then
	for _, p := range f.patches() {
		if !slices.ContainsFunc(f.guarded, func(guarded string) bool { return fspath.Within(p.path, guarded) }) || !filepath.IsLocal(p.path) {
			continue
		}
		if f.Has("-R", "--reverse") {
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
