// Package branch owns the list of a store's branches, and serves each the moment that it stands on.
//
// A branch is a workspace with a store of its own, elsewhere. Its tree starts hollow, and is
// filled from this store's history.
package branch

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"parallax/cow/internal/folder"
	"parallax/internal/lazy"
)

const (
	listVersion = 1
	maxBranches = 256
)

// Why a branch cannot be found, made or brought back.
var (
	ErrUnknown = errors.New("there is no such branch")
	ErrExists  = errors.New("a branch has that name already")
	ErrBadName = errors.New("a branch's name has up to 64 letters, digits, dots, dashes, underscores and single slashes, and begins with a letter or a digit")
	ErrTooMany = fmt.Errorf("there are %d branches, which is the limit", maxBranches)
)

// validName also holds for a branch of git's, which may be named after it.
var validName = lazy.Regexp(`^[A-Za-z0-9][\w-]*([./][A-Za-z0-9][\w-]*)*$`)

// A Branch is a private copy of the workspace as it was at a mark.
type Branch struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Store    string    `json:"store"` // that made it: a copy of the workspace has none of its branches
	Dir      string    `json:"dir"`   // of its workspace
	Snapshot uint64    `json:"snapshot"`
	Pos      int64     `json:"pos"` // of that mark in the journal
	Created  time.Time `json:"created"`
	Dropped  time.Time `json:"dropped,omitzero"`
}

// Live reports whether b has not been dropped.
func (b Branch) Live() bool { return b.Dropped.IsZero() }

type listFile struct {
	Version  int      `json:"version"`
	Branches []Branch `json:"branches"`
}

// A List is safe for concurrent use.
type List struct {
	folder *folder.Folder

	mu      sync.Mutex
	all     []Branch // oldest first
	damage  error    // of the file, which is then never written
	changed chan struct{}
}

// Load does not fail for a file that cannot be read. Nothing can be done with branches then, and all history stays.
func Load(f *folder.Folder) *List { return loadOf(f, f.ID) }

func loadOf(f *folder.Folder, store string) *List {
	l := &List{folder: f, changed: make(chan struct{})}
	var file listFile
	data, err := f.Root.ReadFile(folder.BranchesFile)
	if errors.Is(err, fs.ErrNotExist) {
		return l
	} else if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Version != listVersion {
		err = fmt.Errorf("its version is %d", file.Version)
	}
	if err != nil {
		l.damage = fmt.Errorf("read %s/%s: %w", folder.Name, folder.BranchesFile, err)
	}
	l.all = slices.DeleteFunc(file.Branches, func(b Branch) bool { return b.Store != store })
	return l
}

// All returns them, oldest first.
func (l *List) All() ([]Branch, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.all), l.damage
}

// Changed returns a channel that is closed at the next change.
func (l *List) Changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed
}

// Named returns the live branch of a name, or else the one that was dropped last.
func (l *List) Named(name string) (Branch, error) {
	all, err := l.All()
	var found *Branch
	for i, b := range all {
		if b.Name == name && (found == nil || b.Live() || !found.Live() && b.Dropped.After(found.Dropped)) {
			found = &all[i]
		}
	}
	if err != nil {
		return Branch{}, err
	} else if found == nil {
		return Branch{}, fmt.Errorf("%.80q: %w", name, ErrUnknown)
	}
	return *found, nil
}

// WithID finds one, live or not.
func (l *List) WithID(id string) (Branch, error) {
	all, err := l.All()
	if i := slices.IndexFunc(all, func(b Branch) bool { return b.ID == id }); i >= 0 {
		return all[i], err
	}
	return Branch{}, errors.Join(err, ErrUnknown)
}

// Kept returns those that retention must leave whole: the live ones, and those that were dropped only lately.
func (l *List) Kept(minAge time.Duration) []Branch {
	all, err := l.All()
	if err != nil {
		return []Branch{{Name: "(unreadable)"}}
	}
	return slices.DeleteFunc(all, func(b Branch) bool { return !b.Live() && time.Since(b.Dropped) >= minAge })
}

// New returns a branch that is not listed yet, and has no mark and no directory.
func (l *List) New(name string) (Branch, error) {
	const maxName = 64
	if len(name) > maxName || !validName().MatchString(name) || strings.HasSuffix(name, ".lock") {
		return Branch{}, fmt.Errorf("%.80q: %w", name, ErrBadName)
	}
	const idLength = 10
	return Branch{ID: strings.ToLower(rand.Text()[:idLength]), Name: name, Store: l.folder.ID, Created: time.Now()}, nil
}

// Put lists a branch, in the place of the one with its id.
func (l *List) Put(b Branch) error {
	return l.change(func(all []Branch) ([]Branch, error) {
		if b.Live() && slices.ContainsFunc(all, func(other Branch) bool { return other.ID != b.ID && other.Live() && other.Name == b.Name }) {
			return nil, fmt.Errorf("%q: %w", b.Name, ErrExists)
		}
		if i := slices.IndexFunc(all, func(other Branch) bool { return other.ID == b.ID }); i >= 0 {
			all[i] = b
			return all, nil
		} else if len(all) >= maxBranches {
			return nil, ErrTooMany
		}
		return append(all, b), nil
	})
}

// Remove takes one off the list.
func (l *List) Remove(id string) error {
	return l.change(func(all []Branch) ([]Branch, error) {
		return slices.DeleteFunc(all, func(b Branch) bool { return b.ID == id }), nil
	})
}

func (l *List) change(edit func([]Branch) ([]Branch, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.damage != nil {
		return l.damage
	}
	all, err := edit(slices.Clone(l.all))
	if err != nil {
		return err
	}
	data, err := json.Marshal(listFile{listVersion, all})
	if err == nil {
		err = l.folder.Replace(folder.BranchesFile, append(data, '\n'))
	}
	if err == nil {
		close(l.changed)
		l.all, l.changed = all, make(chan struct{})
	}
	return err
}
