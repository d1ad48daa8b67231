package resume

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"parallax/engine/internal/mount"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
)

// A Keeper is the daemon's part: it leaves word that its mount is to come back, and a
// process that waits for its death.
type Keeper struct {
	workspace *workspace.Workspace
	record    *state.Resume // nil for a mount that is not to come back
	watcher   *exec.Cmd     // nil if there is none
}

// NewKeeper returns one that has done nothing yet. The record is nil for a mount that is not to come back.
func NewKeeper(w *workspace.Workspace, record *state.Resume) *Keeper {
	return &Keeper{workspace: w, record: record}
}

// Start comes once the mount serves. If the daemon dies, reviver is run with the store's id as a further argument.
func (k *Keeper) Start(reviver []string) {
	if k.record == nil {
		return
	}
	dir := k.workspace.Dir
	_, err := DropAt(dir.Path()) // this workspace has taken their place
	if err = errors.Join(err, k.record.Save(dir.Folder.ID)); err != nil {
		dir.Notice("this mount may not come back by itself: %v", err)
	}
	if reviver == nil {
		return
	}
	if err := k.watch(slices.Concat(reviver, []string{dir.Folder.ID})); err != nil {
		dir.Notice("this mount will not come back by itself after a crash: %v", err)
	}
}

// watch leaves a shell reading a pipe that ends with this process. It takes no CPU, and so
// little memory that the kernel never chooses it to free some.
func (k *Keeper) watch(command []string) error {
	watcher := exec.Command("/bin/sh", append([]string{"-c", `read -r _; exec "$@"`, "parallax-watcher"}, command...)...)
	watcher.Dir, watcher.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	log, err := os.OpenFile(k.workspace.Endpoint.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer log.Close()
		watcher.Stderr = log
	}
	if _, err := watcher.StdinPipe(); err != nil { // the Cmd keeps it open
		return err
	}
	if err := watcher.Start(); err != nil {
		return fmt.Errorf("start its watcher: %w", err)
	}
	k.watcher = watcher
	return nil
}

// Restore leaves word again, in a state directory that has been made anew.
func (k *Keeper) Restore(stateDir string) {
	if k.record == nil {
		return
	}
	if err := k.record.SaveIn(stateDir); err != nil {
		slog.Warn("this mount may not come back by itself", "cause", err)
	}
}

// End comes once the mount has stopped serving, and before the store is closed. A signal
// is how a logout ends a daemon, so it does not count as the user's wish to unmount.
func (k *Keeper) End(reason string) {
	w := k.workspace
	if isMounted(w.Dir.Folder.ID, w.Dir.Path()) {
		return // it is dead, which is the watcher's business
	}
	if k.watcher != nil {
		_ = k.watcher.Process.Kill() // it fails only if the watcher is gone
		_ = k.watcher.Wait()
	}
	if w.Endpoint.Repair() != nil { // a later repair would bring back what is dropped here
		return
	}
	err := w.SavePath()
	if reason == mount.ByUnmount || reason == mount.ByAnotherProgram && !shuttingDown() {
		err = errors.Join(err, state.DropResumeIn(w.State.Path()))
	}
	if err != nil {
		slog.Warn("cannot keep track of this workspace", "cause", err)
	}
}

// shuttingDown is asked because systemd may unmount a project before it signals the daemon.
// A manager that does not answer counts as stopping, so that the project stays protected.
func shuttingDown() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	answer, _ := exec.CommandContext(ctx, "systemctl", "is-system-running").Output() // it fails unless all is well
	return strings.TrimSpace(string(answer)) == "stopping" || ctx.Err() != nil
}
