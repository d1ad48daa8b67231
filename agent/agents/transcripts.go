package agents

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"parallax/internal/catalog"
	"parallax/internal/fspath"
)

// A ledger stands in for the bases of transcripts, which are large. It has the stamps that
// each had on both sides when they were last the same, by its name in the home.
type ledger map[string]stamps

type stamps struct{ Users, Own string }

const ledgerName = "transcripts.json"

func (st *state) stamps(at file) stamps {
	return stamps{stamp(os.Stat, at.users), stamp(st.inside.Lstat, at.own)}
}

func (st *state) withLedger(work func(ledger) error) error {
	l := ledger{}
	text, _ := read(st.bases.OpenFile, ledgerName)
	_ = json.Unmarshal(text, &l) // without it, only the longer of two versions is copied
	before := maps.Clone(l)
	err := work(l)
	if maps.Equal(l, before) {
		return err
	}
	return errors.Join(err, write(st.bases, ledgerName, []byte(compact(l))))
}

// carryTranscriptsOut never deletes or cuts short. A transcript that has gone on differently on both sides stays as it is on each.
func (st *state) carryTranscriptsOut() error {
	if st.OTR {
		return nil
	}
	return st.withLedger(func(l ledger) (err error) {
		for _, at := range st.transcripts(false) {
			now, base := st.stamps(at), l[at.own]
			if now.Own == "" || now.Own == base.Own || st.continues(at, true) {
				continue
			} else if now.Users == base.Users || now.Users == "" || st.continues(at, false) {
				err = errors.Join(err, st.copyTranscript(l, at, false))
			}
		}
		return err
	})
}

func (st *state) carryTranscriptsIn() error {
	return st.withLedger(func(l ledger) (err error) {
		for _, at := range st.resumable() {
			now, base := st.stamps(at), l[at.own]
			if now.Users != "" && now != base && (now.Own == "" || now.Own == base.Own || st.continues(at, true)) {
				err = errors.Join(err, st.copyTranscript(l, at, true))
			}
		}
		return errors.Join(err, st.forgetDeleted(l))
	})
}

// forgetDeleted removes the copies of what the user has deleted.
func (st *state) forgetDeleted(l ledger) (err error) {
	for _, f := range st.folders {
		for own, base := range l {
			if name, _ := filepath.Rel(f.own, own); filepath.IsLocal(name) && fspath.Exists(f.users) && st.stamps(f.file(name)) == (stamps{Own: base.Own}) {
				err = errors.Join(err, write(st.inside, own, nil))
				delete(l, own)
			}
		}
	}
	return err
}

// resumable returns the user's transcripts of the project. Off the record, when they would lie in memory, that is only the newest.
func (st *state) resumable() []file {
	all := st.transcripts(true)
	if !st.OTR {
		return all
	}
	times, sizes := map[file]time.Time{}, map[file]int64{}
	for _, at := range all {
		if info, err := os.Stat(at.users); err == nil {
			times[at], sizes[at] = info.ModTime(), info.Size()
		}
	}
	slices.SortFunc(all, func(a, b file) int { return times[b].Compare(times[a]) })
	var total int64
	return slices.DeleteFunc(all, func(at file) bool {
		late := total >= maxResume
		total += sizes[at]
		return late && sizes[at] > maxMarker
	})
}

// transcripts lists those of the project that the user has, or else the session. What the user has
// for another project is not the session's to see or to add to.
func (st *state) transcripts(inward bool) (all []file) {
	if st.KeepsTranscripts {
		return nil
	}
	for _, f := range st.folders {
		users := os.DirFS(f.users)
		from, _ := fs.Sub(noWait{st.inside}, f.own) // the name is valid
		if inward {
			from = users
		}
		for _, t := range f.Transcripts {
			for _, unit := range glob(from, st.expand(t.Path)) {
				if t.Project != nil && (!st.owns(projectOf(from, t, unit)) || !inward && st.foreign(projectOf(users, t, unit))) {
					continue
				} else if len(t.Files) == 0 {
					all = append(all, f.file(unit))
				}
				for _, name := range globIn(from, unit, t.Files...) {
					all = append(all, f.file(name))
				}
			}
		}
	}
	return all
}

func globIn(fsys fs.FS, dir string, patterns ...string) (names []string) {
	below, err := fs.Sub(fsys, dir)
	if err != nil {
		return nil
	}
	for _, pattern := range patterns {
		for _, name := range glob(below, pattern) {
			names = append(names, path.Join(dir, name))
		}
	}
	return names
}

// owns reports whether a conversation in dir is the project's. An agent makes worktrees in its home.
func (st *state) owns(dir string) bool {
	return filepath.IsAbs(dir) && (fspath.Within(filepath.Clean(dir), st.Project) || fspath.Within(filepath.Clean(dir), st.Home.Path()))
}

func (st *state) foreign(dir string) bool { return dir != "" && !st.owns(dir) }

// maxMarker is how much of a file is searched for its project at first. Most name it at once.
const maxMarker = 4 << 10

// projectOf returns the folder that a transcript names, or "".
func projectOf(fsys fs.FS, t catalog.Transcripts, unit string) string {
	markers := []string{unit}
	if len(t.Files) > 0 {
		markers = globIn(fsys, unit, t.Marker)
	}
	for _, size := range []int64{maxMarker, 1 << 20} {
		for _, marker := range markers {
			if match := t.Project.FindSubmatch(startOf(fsys, marker, size)); match != nil {
				dir := string(match[1])
				if dir != "" && dir[0] != '/' {
					_ = yaml.Unmarshal(match[1], &dir) // it is in the quotes of JSON or YAML, or else no path
				}
				return dir
			}
		}
	}
	return ""
}

func startOf(fsys fs.FS, name string, size int64) []byte {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, size)) // what could be read will do
	return text
}

func (st *state) openTranscript(at file, users bool) (*os.File, fs.FileInfo, error) {
	if users {
		return openRegular(os.OpenFile, at.users, maxTranscript)
	}
	return openRegular(st.inside.OpenFile, at.own, maxTranscript)
}

// continues reports whether the version that would be copied begins with all of the other.
func (st *state) continues(at file, inward bool) bool {
	from, _, err := st.openTranscript(at, inward)
	if err != nil {
		return false
	}
	defer from.Close()
	to, _, err := st.openTranscript(at, !inward)
	if err != nil {
		return false
	}
	defer to.Close()
	old, fresh := make([]byte, 64<<10), make([]byte, 64<<10)
	for {
		n, err := io.ReadFull(to, old)
		if _, short := io.ReadFull(from, fresh[:n]); short != nil || !bytes.Equal(old[:n], fresh[:n]) {
			return false
		} else if err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

func (st *state) copyTranscript(l ledger, at file, inward bool) error {
	from, info, err := st.openTranscript(at, inward)
	if err != nil {
		return err
	}
	defer from.Close()
	root, name := st.inside, at.own
	if !inward {
		if err := os.MkdirAll(filepath.Dir(at.users), 0o700); err != nil {
			return err
		} else if root, err = os.OpenRoot(filepath.Dir(at.users)); err != nil {
			return err
		}
		defer root.Close()
		name = filepath.Base(at.users)
	}
	if err := copyTo(root, name, from, info); err != nil {
		return err
	}
	source, copied := stampOf(info), stamp(root.Stat, name) // the source may have grown since
	l[at.own] = stamps{Users: copied, Own: source}
	if inward {
		l[at.own] = stamps{Users: source, Own: copied}
	}
	return nil
}

// copyTo keeps the time, by which agents find the conversation to continue.
func copyTo(root *os.Root, name string, from io.Reader, info fs.FileInfo) error {
	temporary := filepath.Join(filepath.Dir(name), ".parallax-"+rand.Text())
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	to, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, info.Size())
	if err = cmp.Or(err, to.Sync(), to.Close(), root.Chtimes(temporary, info.ModTime(), info.ModTime())); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}
