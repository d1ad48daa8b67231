package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/state"
	"parallax/engine/internal/workspace"
	"parallax/fusefs"
	"parallax/ipc"
)

// A Check is one finding of Diagnose.
type Check struct {
	Name    string
	Finding string // if it passed
	Err     error
}

// Diagnose tries what parallax needs of this machine, and of the workspace that dir leads to.
func Diagnose(ctx context.Context, dir string, notice func(string)) []Check {
	var checks []Check
	check := func(name string, try func() (string, error)) {
		finding, err := try()
		checks = append(checks, Check{name, finding, apierror.Explain(err)})
	}
	check("kernel", checkKernel)
	check("fuse", checkFUSE)
	check("state", checkState)

	place, err := Locate(dir)
	if _, none := errors.AsType[*NoWorkspace](err); none {
		return checks
	}
	check("workspace", func() (string, error) {
		if err != nil {
			return "", err
		}
		return checkWorkspace(ctx, place, notice)
	})
	if err == nil && place.State != Dead {
		check("disk", func() (string, error) { return checkDisk(place.Dir) })
	}
	return checks
}

func checkKernel() (string, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return "", err
	}
	release := unix.ByteSliceToString(name.Release[:])
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major < 5 || major == 5 && minor < 11 {
		return "", apierror.Failure("upgrade the kernel; on Windows, use WSL2", "Linux %s is older than 5.11", release)
	}
	return "Linux " + release, nil
}

func checkFUSE() (string, error) {
	if err := fusefs.Available(); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "parallax-doctor-")
	if err != nil {
		return "", err
	}
	defer os.Remove(dir)
	return "a trial mount worked", fusefs.Try(dir)
}

func checkState() (string, error) {
	home, err := state.Home()
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err == nil {
		err = unix.Access(home, unix.W_OK)
	}
	if err != nil {
		return "", apierror.Failure("set XDG_STATE_HOME to a directory of your own", "there is no place for keys and checkpoints: %v", err)
	}
	return "keys and checkpoints are kept in " + home, nil
}

func checkWorkspace(ctx context.Context, place Place, notice func(string)) (finding string, err error) {
	outdated := Outdated(ctx, place)
	if outdated != "" {
		notice(outdated)
	}
	client, err := Connect(place, notice)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	verified, err := client.Verify(ctx, &ipc.VerifyRequest{})
	if err != nil {
		return "", err
	}
	status, err := client.Status(ctx, &ipc.StatusRequest{})
	if status.GetBroken() {
		hint := workspace.RemountHint(place.Dir)
		return "", apierror.Failure(hint, "%s", strings.TrimSuffix(status.Warnings[0], "; "+hint))
	} else if len(verified.Breaks) > 0 {
		return "", apierror.Failure(`"parallax audit --verify" says where`, "the audit chain of %s is broken", place.Dir)
	}
	return fmt.Sprintf("%s is %s, with %d snapshots and a whole audit chain", place.Dir, place.State, status.GetLastSnapshot()), err
}

func checkDisk(dir string) (string, error) {
	const low = 256 << 20
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return "", err
	}
	free := fs.Bavail * uint64(fs.Bsize)
	if free < low {
		return "", apierror.Failure("free some space outside the workspace: a change that cannot be saved is refused",
			"only %s are free", humanize.IBytes(free))
	}
	return humanize.IBytes(free) + " free", nil
}
