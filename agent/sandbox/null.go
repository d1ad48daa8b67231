package sandbox

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// bench is where the helper makes files to mount elsewhere. Any directory will do, since it is covered for a moment only.
const bench = "/sys"

// touchableNull is for the scripts that touch a log file which is /dev/null. That is all that an ordinary
// user can do to the real one. Root could change its mode, and so gets one of its own.
func (m mounter) touchableNull() error {
	source := os.DevNull
	if os.Geteuid() == 0 {
		source = bench + "/null"
		if err := unix.Mount("tmpfs", bench, "tmpfs", unix.MS_NOSUID, ""); err != nil {
			return failed("mount a tmpfs on", bench, err)
		}
		defer unix.Unmount(bench, unix.MNT_DETACH) //nolint:errcheck // it was just mounted
		if errors.Join(unix.Mknod(source, unix.S_IFCHR, int(unix.Mkdev(1, 3))), unix.Chmod(source, 0o666), tryOpen(source, unix.O_RDWR)) != nil {
			return nil // root of a container may have no devices to give
		}
	}
	tree, err := copyTree(source)
	if err != nil {
		return err
	}
	// Where the machine has made it read-only, it stays so.
	_ = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	return errors.Join(attach(tree, os.DevNull), m.allow(os.DevNull, device))
}
