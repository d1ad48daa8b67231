package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"parallax/audit"
	"parallax/engine/internal/state"
	"parallax/internal/atomicfile"
	"parallax/ipc"
)

// The state directory can be deleted under a daemon, which has in memory all that the
// workspace needs of it. It writes that again when it is called, or has to sign.

const eventStateRepaired = "state.repaired"

var neededState = slices.Concat(state.Files, audit.StateFiles, ipc.Files)

// An address is where a daemon is called.
type address struct {
	mu       sync.Mutex // held while the state directory is repaired
	token    ipc.Token
	listener *ipc.Listener // nil unless it serves
}

// listen makes the token and the socket.
func (a *address) listen(stateDir string) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.token = ipc.NewToken()
	if err := a.token.Save(stateDir); err != nil {
		return err
	}
	a.listener, err = ipc.Listen(stateDir)
	return err
}

// retire ends the repairs. The server closes the listener.
func (a *address) retire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listener = nil
}

// An auditLog makes sure of a place for each checkpoint.
type auditLog struct {
	*audit.Log
	keepState func() error
}

func (l auditLog) Checkpoint() error {
	if err := l.keepState(); err != nil {
		return err
	}
	return l.Log.Checkpoint()
}

// keepState repairs the directory where it is now: it may have moved along with the project.
func (e *engine) keepState() error {
	return e.repairState(func() (string, []string) {
		missing := e.missingState(e.state().Lstat)
		if len(missing) == 0 {
			return "", nil
		}
		return e.statePath(), missing
	})
}

// knockWord tells the daemon where a caller has looked for it.
func knockWord(stateDir string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(stateDir))) }

// answerKnock goes back to where the daemon began, for a caller who looks there. It makes
// nothing for one who looks elsewhere.
func (e *engine) answerKnock(word string) error {
	err := e.keepState()
	if word == knockWord(e.stateDir) {
		err = e.repairState(func() (string, []string) {
			return e.stateDir, e.missingState(func(name string) (fs.FileInfo, error) { return os.Lstat(filepath.Join(e.stateDir, name)) })
		})
	}
	if err != nil {
		slog.Warn("a command cannot reach the daemon", "cause", err)
	}
	return err
}

// missingState lists the files that find does not find, or that are not the daemon's own.
func (e *engine) missingState(find func(name string) (fs.FileInfo, error)) (missing []string) {
	for _, name := range neededState {
		found, err := find(name)
		own, lost := e.state().Lstat(name)
		if errors.Is(lost, fs.ErrNotExist) || lost == nil && (err != nil || !os.SameFile(found, own)) {
			missing = append(missing, name)
		}
	}
	return missing
}

// repairState writes all of the state again, if inspect finds a directory that lacks any.
func (e *engine) repairState(inspect func() (dir string, missing []string)) error {
	if e.daemon == nil {
		return nil
	}
	a := &e.daemon.address
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listener == nil {
		return nil
	}
	dir, missing := inspect()
	if len(missing) == 0 {
		return nil
	}
	if err := e.rewriteState(dir, missing); err != nil {
		return fmt.Errorf("repair the state directory: %w", err)
	}
	return nil
}

// rewriteState lets no caller in before the log tells of the repair. So: the store's
// identity, the entry, its checkpoint, the token, the socket.
func (e *engine) rewriteState(dir string, missing []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	e.stateRoot.Store(root) // the former may be in use, and is closed once it is collected
	e.daemon.Relog(filepath.Join(dir, logName))
	known := e.known
	known.Path = e.path()
	if err := errors.Join(state.SaveIn(dir, known), e.saveSalt()); err != nil {
		return err
	}
	if err := e.log.RestoreState(root, audit.Event{Type: eventStateRepaired, Data: repairedData{missing}}); err != nil {
		return err
	}
	a := &e.daemon.address
	if err := a.token.Save(dir); err != nil {
		return err
	}
	return a.listener.Move(dir)
}

// saveSalt keeps the digests that the log has checkable.
func (e *engine) saveSalt() error {
	e.salt.mu.Lock()
	defer e.salt.mu.Unlock()
	if e.salt.value == nil {
		return nil
	}
	return atomicfile.Write(e.state(), saltName, e.salt.value)
}
