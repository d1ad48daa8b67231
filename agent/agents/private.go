package agents

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"parallax/agent/internal/wiring"
)

// The limits that docs/agents.md states.
const (
	maxFile   = 256 << 20
	maxResume = 64 << 20 // of earlier transcripts, the newest first
)

type digest [sha256.Size]byte

// A private is one session's copy of an agent's folder.
type private struct {
	wiring.Agent
	layout
	real, dir        string // the user's folder, and the copy
	project          string
	scratch, program string

	given map[string]digest // what each file held when it was copied
	keys  map[string]*wiring.Settings
}

// origin returns where the user has a file of the copy.
func (p *private) origin(name string) string {
	if name == claudeState && os.Getenv(p.Variable) == "" {
		return filepath.Join(filepath.Dir(p.real), name)
	}
	return filepath.Join(p.real, name)
}

func (p *private) fill(s *Setup) (err error) {
	if p.real, err = p.Dir(); err != nil {
		return err
	} else if p.project, err = syscall.Getwd(); err != nil {
		return err
	} else if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return err
	}
	for _, name := range p.shared {
		if origin := p.origin(name); exists(origin) {
			s.Read, err = append(s.Read, origin), errors.Join(err, os.Symlink(origin, filepath.Join(p.dir, name)))
		}
	}
	names := slices.Concat(p.logins, p.resumable(), slices.Collect(maps.Keys(p.loginKeys)))
	for _, pattern := range p.copied {
		found, _ := fs.Glob(os.DirFS(p.real), pattern)
		names = append(names, found...)
	}
	for _, name := range names {
		err = errors.Join(err, p.copyIn(name))
	}
	p.keys = map[string]*wiring.Settings{}
	for name := range p.loginKeys {
		settings, failure := wiring.Load(p.origin(name))
		p.keys[name], err = settings, errors.Join(err, failure)
	}
	return err
}

// matches returns the project's transcripts in the user's folder or the copy.
func (p *private) matches(dir string) (names []string) {
	for _, pattern := range p.transcripts(p, dir) {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		names = append(names, found...)
	}
	return names
}

func (p *private) resumable() (names []string) {
	infos := map[string]fs.FileInfo{}
	for _, name := range p.matches(p.real) {
		if info, err := os.Stat(p.origin(name)); err == nil && info.Mode().IsRegular() {
			names, infos[name] = append(names, name), info
		}
	}
	slices.SortFunc(names, func(a, b string) int { return infos[b].ModTime().Compare(infos[a].ModTime()) })
	var total int64
	return slices.DeleteFunc(names, func(name string) bool {
		late := total >= maxResume || infos[name].Size() > maxFile
		total += infos[name].Size()
		return late
	})
}

func (p *private) copyIn(name string) error {
	text, info, err := readRegular(os.OpenFile, p.origin(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	p.given[name] = sha256.Sum256(text)
	path := filepath.Join(p.dir, name)
	// Agents find the conversation to continue by its time.
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// readRegular does not wait for a pipe that lies in a file's place.
func readRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, nil, fmt.Errorf("%q is not a regular file of up to %d MiB", name, maxFile>>20)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFile))
	return text, info, err
}

// copyBack trusts nothing in the copy: a symlink there must not lead it to a file that
// the session could not read.
func (p *private) copyBack(otr bool) error {
	top, err := os.OpenRoot(filepath.Join(p.scratch, p.Name))
	if err != nil {
		return err
	}
	defer top.Close()
	read := func(name string) ([]byte, error) {
		text, _, err := readRegular(top.OpenFile, filepath.Join(p.DirAt("."), name))
		return text, err
	}
	names := p.logins // a renewed login voids the one before it
	if !otr {
		names = slices.Concat(names, p.matches(p.dir))
	}
	for _, name := range names {
		text, failure := read(name)
		if failure == nil && (json.Valid(text) || !slices.Contains(p.logins, name)) {
			failure = p.copyOut(name, text)
		}
		if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	for name := range p.loginKeys {
		if text, failure := read(name); failure == nil {
			err = errors.Join(err, p.copyKeysOut(name, text))
		}
	}
	return err
}

// copyOut keeps the user's file if that has changed too, or was never the session's.
func (p *private) copyOut(name string, text []byte) error {
	given := p.given[name]
	if given == sha256.Sum256(text) {
		return nil
	}
	if present, err := os.ReadFile(p.origin(name)); err == nil && given != sha256.Sum256(present) {
		return nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return wiring.Replace(p.origin(name), text)
}

func (p *private) copyKeysOut(name string, text []byte) error {
	theirs, err := wiring.Parse(text)
	if err != nil {
		return fmt.Errorf("the session's %s: %w", name, err)
	}
	ours, err := wiring.Load(p.origin(name))
	if err != nil {
		return err
	}
	changed := false
	for _, key := range p.loginKeys[name] {
		var before, after any
		p.keys[name].Get(&before, key...)
		if theirs.Get(&after, key...) && !reflect.DeepEqual(before, after) {
			changed, err = true, errors.Join(err, ours.Set(after, key...))
		}
	}
	if err != nil || !changed {
		return err
	}
	return wiring.Replace(p.origin(name), ours.Bytes())
}

// edit changes a file of settings in the copy. Hooks that the user has installed go,
// or every call would be announced twice.
func (p *private) edit(name string, change func(*wiring.Settings) error) error {
	settings, err := wiring.Load(p.origin(name))
	if err != nil {
		return err
	}
	settings.RemoveHooks()
	if err := change(settings); err != nil {
		return fmt.Errorf("%s: %w", p.origin(name), err)
	}
	return os.WriteFile(filepath.Join(p.dir, name), settings.Bytes(), 0o600)
}

func unchanged(*wiring.Settings) error { return nil }
