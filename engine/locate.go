package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/ipc"
)

// A State says whether a workspace is protected.
type State string

// The states of a workspace.
const (
	Unmounted State = "unmounted"
	Mounted   State = "mounted"
	Dead      State = "dead" // the mount is there, and its daemon is not
)

// A Place is a workspace as it looks from outside.
type Place struct {
	Dir   string
	State State

	stateDir string
}

// Resolve makes a path absolute and free of symlinks, as far as it can be
// followed: it may lead into a dead mount, or no longer exist.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := unix.Getwd()
		if err != nil { // it was removed, or its mount was
			if cwd = os.Getenv("PWD"); !filepath.IsAbs(cwd) {
				return "", failure(`run "cd" to a directory that exists`, "the current directory is gone")
			}
		}
		path = cwd + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	path = filepath.Clean(path)
	parent, err := Resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// within reports whether path is dir, or lies below it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func mounts() ([]*mountinfo.Info, error) {
	return mountinfo.GetMounts(mountinfo.FSTypeFilter(fusefs.Type))
}

func mountAt(dir string) (*mountinfo.Info, error) {
	all, err := mounts()
	for _, mount := range all {
		if mount.Mountpoint == dir {
			return mount, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("there is no mount at %s", dir), err)
}

// Locate finds the workspace at or above dir, or else the only mounted one below it.
func Locate(dir string) (Place, error) {
	dir, err := Resolve(dir)
	if err != nil {
		return Place{}, err
	}
	all, err := mounts()
	if err != nil {
		return Place{}, err
	}
	for _, mount := range all {
		if within(dir, mount.Mountpoint) {
			return probe(mount)
		}
	}
	if _, err := os.Stat(dir); err != nil {
		return Place{}, failure("check the path", "%v", err)
	}
	if above := upwards(dir, hasStore); above != "" {
		return Place{Dir: above, State: Unmounted}, nil
	}
	below := slices.DeleteFunc(slices.Clone(all), func(m *mountinfo.Info) bool { return !within(m.Mountpoint, dir) })
	if len(below) == 1 {
		return probe(below[0])
	}
	if above := upwards(dir, hadStore); above != "" {
		return Place{}, failure(`"parallax mount --adopt" accepts the loss, and starts a new one`,
			"the store of %s has been removed, with its history and its audit log", above)
	}
	if len(below) > 1 {
		return Place{}, failure(chooseFrom(below), "there are %d workspaces below %s", len(below), dir)
	}
	return Place{}, &NoWorkspace{failure(chooseFrom(all), "there is no workspace at or above %s", dir)}
}

// MountAbove finds the mount that dir lies in, live or dead, and reports whether there is one.
func MountAbove(dir string) (_ Place, found bool, err error) {
	if dir, err = Resolve(dir); err != nil {
		return Place{}, false, err
	}
	all, err := mounts()
	for _, mount := range all {
		if within(dir, mount.Mountpoint) {
			place, err := probe(mount)
			return place, true, err
		}
	}
	return Place{}, false, err
}

// NoWorkspace is the error of Locate when there is nothing to choose from.
type NoWorkspace struct{ error }

func (e *NoWorkspace) Unwrap() error { return e.error }

func chooseFrom(candidates []*mountinfo.Info) string {
	if len(candidates) == 0 {
		return `"parallax mount DIR" makes a project one`
	}
	hint := "choose one of those that are mounted:"
	for _, mount := range candidates {
		hint += "\n  -C " + quote(mount.Mountpoint)
	}
	return hint
}

func upwards(dir string, test func(string) bool) string {
	for ; !test(dir); dir = filepath.Dir(dir) {
		if dir == "/" {
			return ""
		}
	}
	return dir
}

func hasStore(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, cow.FolderName))
	return err == nil
}

func hadStore(dir string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	identity, err := state.Identify(root)
	return err == nil && state.StoreOf(identity) != ""
}

func deviceOf(mount *mountinfo.Info) uint64 {
	return unix.Mkdev(uint32(mount.Major), uint32(mount.Minor))
}

// probe tells a live mount from a dead one, without waiting for a stuck daemon.
func probe(mount *mountinfo.Info) (place Place, err error) {
	place = Place{Dir: mount.Mountpoint, State: Mounted}
	if place.stateDir, err = state.Dir(mount.Source); err != nil {
		return place, err
	}
	pid, err := greet(place.stateDir)
	if err == nil {
		return place, nil
	} else if errors.Is(err, os.ErrPermission) && proc.MarkOf(os.Getpid()) != 0 {
		return place, failure(`ask the user to run it; "parallax mcp" serves a session its own history`, "this command is the owner's, and cannot be used inside a session")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if stat, exists := proc.ReadStat(pid); exists && !stat.Zombie {
			return place, failure(fmt.Sprintf(`if it is stuck, "kill -9 %d" loses nothing; then mount again`, pid),
				"the daemon of %s does not answer", place.Dir)
		}
		// It was killed while a thread of its own was waiting for the mount.
		if err := fusefs.Abort(place.Dir, deviceOf(mount)); err != nil {
			return place, err
		}
	}
	if err := unix.Statfs(place.Dir, new(unix.Statfs_t)); !errors.Is(err, unix.ENOTCONN) && !errors.Is(err, unix.ECONNABORTED) {
		return place, failure("run parallax as the user who mounted it, with the same XDG_STATE_HOME",
			"%s is mounted, but its daemon is not at %s", place.Dir, place.stateDir)
	}
	place.State = Dead
	return place, nil
}

// greet waits for the first byte that a daemon sends to all who connect.
func greet(stateDir string) (pid int, err error) {
	conn, err := ipc.DialSocket(context.Background(), stateDir)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	if err := conn.SetReadDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return pid, err
	}
	_, err = conn.Read(make([]byte, 1))
	return pid, err
}

// An Occupant is a process that is inside a workspace.
type Occupant = proc.Occupant

// Beneath lists the processes that were inside dir before it was mounted. What
// they change there is not captured. It does not touch the mount.
func Beneath(dir string) []Occupant {
	mount, err := mountAt(dir)
	if err != nil {
		return nil
	}
	stateDir, _ := state.Dir(mount.Source)
	daemon, _ := greet(stateDir)
	return slices.DeleteFunc(proc.Occupants(dir, func(device uint64) bool { return device != deviceOf(mount) }),
		func(o Occupant) bool { return o.PID == daemon })
}

// ClearDead takes a dead mount away, which leaves the workspace unmounted.
func (p Place) ClearDead() error { return explain(fusefs.Detach(p.Dir)) }
