// Package branches owns the directories of a workspace's branches, from their making to their removal.
//
// Each is a workspace with a daemon of its own, which reads from this one what it has not written itself.
package branches

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
	"parallax/internal/fspath"
	"parallax/ipc"
)

// A Manager is safe for concurrent use.
type Manager struct {
	Workspace *workspace.Workspace

	mu sync.Mutex // held while a branch comes or goes
}

// Live returns a branch that has not been dropped.
func Live(store *cow.Store, name string) (cow.Branch, error) {
	b, err := store.Branches.Named(name)
	if err == nil && !b.Live() {
		err = apierror.Failure(fmt.Sprintf(`"parallax branch restore %s" brings it back`, name), "branch %s was dropped", name)
	}
	return b, err
}

// Open returns the live branch of a name, which it makes if there is none.
func (m *Manager) Open(store *cow.Store, name string) (b cow.Branch, made bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if b, err = store.Branches.Named(name); err == nil && b.Live() || err != nil && !errors.Is(err, cow.ErrUnknownBranch) {
		return b, false, err
	} else if m.Workspace.Dir.Origin != nil {
		return b, false, apierror.Failure("make it from the project itself", "a branch cannot have branches")
	} else if err := checkGit(m.Workspace.Dir); err != nil {
		return b, false, err
	}
	m.sweep(store)
	b, err = store.NewBranch(name, cow.Cause{Command: "parallax run --branch " + proc.Quote(name)}, m.prepare)
	if err != nil {
		return b, false, errors.Join(err, removeDir(b))
	}
	return b, true, m.Workspace.Log.Record(event.Branch("created", b))
}

// prepare names the directory like the project's, since tools go by that name.
func (m *Manager) prepare(b *cow.Branch) error {
	project := m.Workspace.Dir.Path()
	home, err := home()
	if err != nil {
		return err
	} else if fspath.Within(home, project) { // the daemon must never wait for its own mount
		return apierror.Failure("set XDG_DATA_HOME to a directory outside it, and mount again", "branches cannot be kept inside the project, in %s", home)
	}
	b.Dir = filepath.Join(home, b.Store, b.ID, filepath.Base(project))
	if err := os.MkdirAll(b.Dir, 0o700); err != nil {
		return err
	}
	return m.Workspace.MakeBranch(b.Dir, cow.Origin{Store: b.Store, Branch: b.ID, Name: b.Name})
}

func home() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", apierror.Failure("set HOME or XDG_DATA_HOME, and mount again", "there is no place for branches: %v", err)
		}
		data = filepath.Join(user, ".local/share")
	}
	return fspath.Resolve(filepath.Join(data, "parallax/branches")), nil
}

// Drop ends a branch's mount. Unless it is erased, it can be restored until retention takes it.
func (m *Manager) Drop(ctx context.Context, store *cow.Store, name string, erase bool) (cow.Branch, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	find := Live
	if erase {
		find = toErase
	}
	b, err := find(store, name)
	if err != nil {
		return b, err
	} else if err := Unmount(ctx, b); err != nil {
		return b, err
	} else if err := stayUnmounted(b); err != nil {
		return b, err
	}
	if erase {
		return b, m.erase(store, b)
	}
	b.Dropped = time.Now()
	if err := m.Workspace.Log.Record(event.Branch("dropped", b)); err != nil {
		return b, err
	}
	return b, store.Branches.Put(b)
}

// toErase takes the dropped ones of a name first, oldest first, so that clearing one away never costs the live one.
func toErase(store *cow.Store, name string) (cow.Branch, error) {
	all, err := store.Branches.All()
	for _, b := range all {
		if b.Name == name && !b.Live() {
			return b, err
		}
	}
	return store.Branches.Named(name)
}

// erase keeps this order: audit, list, files. A crash then leaves only waste.
func (m *Manager) erase(store *cow.Store, b cow.Branch) error {
	if err := m.Workspace.Log.Record(event.Branch("erased", b)); err != nil {
		return err
	} else if err := store.Branches.Remove(b.ID); err != nil {
		return err
	}
	return removeDir(b)
}

// Restore brings back the branch of a name that was dropped last.
func (m *Manager) Restore(store *cow.Store, name string) (cow.Branch, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b, err := store.Branches.Named(name)
	if err != nil {
		return b, err
	} else if b.Live() {
		return b, fmt.Errorf("%q: %w", name, cow.ErrBranchExists)
	}
	b.Dropped = time.Time{}
	err = store.GC.Paused(func() error {
		if !store.HasBase(b) {
			return fmt.Errorf("branch %s: %w", name, cow.ErrBaseGone)
		}
		return store.Branches.Put(b)
	})
	if err != nil {
		return b, err
	}
	return b, m.Workspace.Log.Record(event.Branch("restored", b))
}

// Sweep erases the dropped branches whose bases retention has taken.
func (m *Manager) Sweep(store *cow.Store) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(store)
}

func (m *Manager) sweep(store *cow.Store) {
	all, _ := store.Branches.All() // whoever needs the list hears of its damage
	for _, b := range all {
		if b.Live() || store.HasBase(b) || IsMounted(b) {
			continue
		}
		if err := m.erase(store, b); err != nil {
			slog.Warn("cannot erase a dropped branch", "name", b.Name, "cause", err)
		}
	}
}

// removeDir removes a branch's files, store and state, and its agents' conversations. What someone has written
// beside the store or beside the branch was never part of it, and stays.
func removeDir(b cow.Branch) error {
	top := filepath.Dir(b.Dir)
	if b.ID == "" || filepath.Base(top) != b.ID {
		return nil
	}
	var failures []error
	for _, id := range storesAt(b) {
		failures = append(failures, state.Remove(id))
	}
	for _, dir := range []string{filepath.Join(b.Dir, cow.FolderName), filepath.Join(top, cow.BranchFilesName), b.Dir + ipc.BranchHomesSuffix} {
		failures = append(failures, removeAll(dir))
	}
	_, _ = unix.Rmdir(b.Dir), unix.Rmdir(top) // they fail if something is left
	return errors.Join(failures...)
}

// removeAll opens up each directory first, as tools leave some that cannot be written.
func removeAll(top string) error {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // RemoveAll reports what is left
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(top)
}

// storesAt returns the id of a branch's own store, even if its directory is gone.
func storesAt(b cow.Branch) []string {
	return slices.DeleteFunc(state.IDs(), func(id string) bool {
		known, _ := state.Load(id)
		return known == nil || known.Path != b.Dir
	})
}

// stayUnmounted keeps a branch from coming back at login, whose mount a reboot or a crash has ended.
func stayUnmounted(b cow.Branch) (err error) {
	for _, id := range storesAt(b) {
		err = errors.Join(err, state.DropResume(id))
	}
	return err
}

// Dial connects to the daemon of a mounted branch, without waiting for it to answer.
func Dial(b cow.Branch) (*grpc.ClientConn, error) {
	mount, err := locate.MountAt(b.Dir)
	if err != nil {
		return nil, err
	}
	dir, err := state.Dir(mount.Source)
	if err != nil {
		return nil, err
	}
	return ipc.Dial(dir)
}

// CheckIdle names the processes that would keep a branch from being unmounted.
func CheckIdle(b cow.Branch) error {
	if mount, err := locate.MountAt(b.Dir); err == nil {
		return named(b, locate.CheckIdle(b.Dir, mount.Device))
	}
	return nil
}

func named(b cow.Branch, err error) error {
	if err == nil {
		return nil
	}
	failure := ipc.AsError(err)
	return apierror.New(failure.Code, failure.Hint, "branch %s: %s", b.Name, failure.Message)
}

// IsMounted also holds for a dead mount.
func IsMounted(b cow.Branch) bool {
	_, err := locate.MountAt(b.Dir)
	return err == nil
}

// Flush has the kernel write back what programs in a branch have stored to mappings.
func Flush(b cow.Branch) {
	if !IsMounted(b) {
		return
	}
	if dir, err := os.Open(b.Dir); err == nil { // a dead mount has nothing to write
		_ = unix.Syncfs(int(dir.Fd()))
		_ = dir.Close()
	}
}

// Unmount ends the mount of a branch, if it has one, or names the processes that keep it busy.
func Unmount(ctx context.Context, b cow.Branch) error {
	if !IsMounted(b) {
		return nil
	}
	place, _, err := locate.MountAbove(b.Dir)
	if err != nil {
		return err
	} else if place.State == locate.Dead {
		return place.Uncover(false)
	}
	conn, err := place.DialOwner()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = ipc.NewEngineClient(conn).Unmount(ctx, &ipc.UnmountRequest{})
	return named(b, err)
}
