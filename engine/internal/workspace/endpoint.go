package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"

	"parallax/audit"
	"parallax/engine/internal/event"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/state"
	"parallax/ipc"
)

// logName is a file of the state directory.
const logName = "daemon.log"

// An Endpoint is where commands reach a daemon: its socket and the owner's token, in the state
// directory. That directory can be deleted under a daemon, which has in memory all that the
// workspace needs of it. The endpoint writes it again when the daemon is called, or has to sign.
type Endpoint struct {
	dir   *Dir
	state *State

	mu       sync.Mutex // held while the state directory is repaired
	log      *audit.Log
	token    ipc.Token
	listener *ipc.Listener // nil unless it serves
	relog    func(logPath string)
}

// Listen makes the token and the socket. After a repair, relog is told the new place of the daemon's log.
func (e *Endpoint) Listen(relog func(logPath string)) (_ net.Listener, _ ipc.Token, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.token, e.relog = ipc.NewToken(), relog
	if err := e.token.Save(e.state.home); err != nil {
		return nil, "", err
	}
	if e.listener, err = ipc.Listen(e.state.home); err != nil {
		return nil, "", err
	}
	return e.listener, e.token, nil
}

// LogPath is the first place of the daemon's log.
func (e *Endpoint) LogPath() string { return filepath.Join(e.state.home, logName) }

// setLog names the log that hears of repairs. With nil, there are no more of them.
func (e *Endpoint) setLog(log *audit.Log) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log = log
}

// Repair mends the state directory where it is now: it may have moved along with the project.
// It does nothing outside a daemon.
func (e *Endpoint) Repair() error {
	return e.repairAt(e.state.Path, func(name string) (fs.FileInfo, error) { return e.state.Root().Lstat(name) })
}

// AnswerPing goes back to where the daemon began, for a caller who looks there. It makes
// nothing for one who looks elsewhere.
func (e *Endpoint) AnswerPing(word string) error {
	err := e.Repair()
	if home := e.state.home; word == locate.PingWord(home) {
		err = e.repairAt(func() string { return home }, func(name string) (fs.FileInfo, error) { return os.Lstat(filepath.Join(home, name)) })
	}
	if err != nil {
		slog.Warn("a command cannot reach the daemon", "cause", err)
	}
	return err
}

// repairAt writes all of the state again, if find misses any of it.
func (e *Endpoint) repairAt(dir func() string, find func(name string) (fs.FileInfo, error)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.listener == nil || e.log == nil {
		return nil
	}
	missing := e.state.missing(find)
	if len(missing) == 0 {
		return nil
	}
	if err := e.rewrite(dir(), missing); err != nil {
		return fmt.Errorf("repair the state directory: %w", err)
	}
	return nil
}

// rewrite lets no caller in before the log tells of the repair. So it writes the store's
// identity, the entry, its checkpoint, the token and the socket, in that order.
func (e *Endpoint) rewrite(dir string, missing []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	e.state.root.Store(root) // the former may be in use, and is closed once it is collected
	e.relog(filepath.Join(dir, logName))
	known := e.dir.known
	known.Path = e.dir.Path()
	if err := errors.Join(state.SaveIn(dir, known), e.state.saveSalt()); err != nil {
		return err
	}
	if err := e.log.RestoreState(root, event.StateRepaired(missing...)); err != nil {
		return err
	}
	if err := e.token.Save(dir); err != nil {
		return err
	}
	return e.listener.Move(dir)
}
