package fusefs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const devicePath = "/dev/fuse"

// Why a mount or an unmount can fail.
var (
	ErrNoDevice      = errors.New("FUSE is not available: there is no usable " + devicePath)
	ErrDeviceDenied  = errors.New("FUSE is not available: this user may not open " + devicePath)
	ErrNoHelper      = errors.New("FUSE is not available: fusermount3 is not on the PATH")
	ErrRefused       = errors.New("the mount was refused")
	ErrOthersRefused = errors.New("this user may not open a mount to others")
	ErrBusy          = errors.New("the mount is busy")
)

// Available reports what this user lacks to mount, as far as shows without trying.
func Available() error {
	if _, err := findHelper(); err != nil {
		return err
	}
	fd, err := openDevice()
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func openDevice() (int, error) {
	fd, err := unix.Open(devicePath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return -1, ErrDeviceDenied
	case err != nil:
		return -1, fmt.Errorf("%w: %w", ErrNoDevice, err)
	}
	return fd, nil
}

// findHelper finds the program through which a user mounts. Root needs none, and gets "".
func findHelper() (string, error) {
	if os.Geteuid() == 0 {
		return "", nil
	}
	for _, name := range []string{"fusermount3", "fusermount"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoHelper
}

// attach mounts, and returns the connection.
func attach(dir string, options Options) (int, error) {
	// The mount allows no more than the filesystem that it covers.
	var covered unix.Statfs_t
	if err := unix.Statfs(dir, &covered); err != nil {
		return -1, err
	}
	flags := uintptr(covered.Flags)&(unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC) | unix.MS_NOATIME
	settings := "default_permissions"
	if options.AllowOther {
		settings += ",allow_other"
	}

	helper, err := findHelper()
	if err != nil {
		return -1, err
	} else if helper != "" {
		if flags&unix.MS_NOEXEC != 0 {
			settings += ",noexec"
		}
		return attachThrough(helper, dir, fmt.Sprintf("%s,noatime,subtype=%s,fsname=%s", settings, subtype, options.Source))
	}
	fd, err := openDevice()
	if err != nil {
		return -1, err
	}
	settings += fmt.Sprintf(",fd=%d,rootmode=%o,user_id=%d,group_id=%d", fd, unix.S_IFDIR, os.Geteuid(), os.Getegid())
	if err := unix.Mount(options.Source, dir, Type, flags, settings); err != nil {
		return -1, errors.Join(fmt.Errorf("%w: %w", ErrRefused, err), unix.Close(fd))
	}
	return fd, nil
}

// attachThrough has the set-uid helper mount, and send the connection over a socket.
func attachThrough(helper, dir, settings string) (int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	cmd := exec.Command(helper, "-o", settings, "--", dir)
	cmd.Env, cmd.ExtraFiles = []string{"_FUSE_COMMFD=3"}, []*os.File{theirs}
	if err := errors.Join(run(cmd), theirs.Close()); err != nil {
		if strings.Contains(err.Error(), "user_allow_other") {
			return -1, ErrOthersRefused
		}
		return -1, fmt.Errorf("%w: %w", ErrRefused, err)
	}

	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return -1, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, fmt.Errorf("%w: %s sent no connection", ErrRefused, helper)
}

// run makes an error of what a failing command says.
func run(cmd *exec.Cmd) error {
	cmd.Dir = "/"
	output, err := cmd.CombinedOutput()
	if said := bytes.TrimSpace(output); err != nil && len(said) > 0 {
		return errors.New(string(said))
	}
	return err
}

// Try finds out whether this user can mount over dir, by doing so for a moment.
func Try(dir string) error {
	if err := Block(dir, "trial"); err != nil {
		return err
	}
	return unmount(dir, true)
}

// Block covers dir with a mount that is dead from the start.
func Block(dir, source string) error {
	fd, err := attach(dir, Options{Source: source})
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// Abort fails every request that waits on a mount, and all later ones.
func (e Entry) Abort() error {
	err := os.WriteFile(fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", unix.Minor(e.Device)), []byte("1"), 0)
	if err == nil || os.Geteuid() != 0 {
		return err
	}
	// Without that filesystem, root can force an unmount. It aborts even if it then fails.
	err = e.Reach(func(path string) error { return unix.Unmount(path, unix.MNT_FORCE|unix.UMOUNT_NOFOLLOW) })
	if errors.Is(err, unix.EBUSY) {
		return nil
	}
	return err
}

// Unmount uncovers the directory, or fails with ErrBusy.
func (e Entry) Unmount() error {
	return outlastVisitors(func() error {
		return e.Reach(func(path string) error { return unmount(path, false) })
	})
}

// outlastVisitors tries for about a second, since even a prompt's look at a file keeps a mount busy while it lasts.
func outlastVisitors(unmount func() error) error {
	const tries, pause = 20, 50 * time.Millisecond
	err := unmount()
	for try := 1; try < tries && errors.Is(err, ErrBusy); try++ {
		time.Sleep(pause)
		err = unmount()
	}
	return err
}

// Detach takes a mount away even if it is in use. It is for dead ones.
func (e Entry) Detach() error { return e.Reach(func(path string) error { return unmount(path, true) }) }

func unmount(dir string, lazily bool) error {
	helper, err := findHelper()
	if err != nil {
		return err
	}
	flags, option := unix.UMOUNT_NOFOLLOW, "-u"
	if lazily {
		flags, option = flags|unix.MNT_DETACH, "-uz"
	}
	if helper == "" {
		err = unix.Unmount(dir, flags)
	} else {
		err = unmountThrough(helper, option, dir)
	}
	if err != nil && strings.HasSuffix(err.Error(), "resource busy") {
		return ErrBusy
	}
	return err
}

// unmountThrough names the parent as late as it can, since the helper takes only a plain path.
func unmountThrough(helper, option, dir string) error {
	parent, err := filepath.EvalSymlinks(filepath.Dir(dir))
	if err != nil {
		return err
	}
	cmd := exec.Command(helper, option, "--", filepath.Join(parent, filepath.Base(dir)))
	cmd.Env = []string{"LC_ALL=C"}
	return run(cmd)
}
