package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// UseDisk moves the empty project, and the state folder with it, to a new filesystem
// on a loop device. The kernel frees that device once it is unmounted. It needs root.
func (w *Workspace) UseDisk(size int64, mkfs ...string) {
	w.t.Helper()
	image, disk := w.Outside("image"), w.Outside("disk")
	w.Check(errors.Join(os.WriteFile(image, nil, 0o600), os.Truncate(image, size), os.Mkdir(disk, 0o755)))
	w.succeed(w.Start(w.Scratch, append(mkfs, image)...).Wait())
	if mkfs[0] == "mkfs.xfs" {
		w.diskOptions = "nouuid"
	}
	w.mountDisk()
	w.inner = append(w.inner, disk)

	w.Dir = filepath.Join(disk, "project")
	state := filepath.Join(disk, "state")
	w.Check(errors.Join(os.Mkdir(w.Dir, 0o755), os.Mkdir(state, 0o700), os.Symlink(state, w.Outside("state"))))
}

// mountDisk takes a new loop device each time, as another namespace may still have the last.
func (w *Workspace) mountDisk() {
	w.t.Helper()
	device := strings.TrimSpace(w.succeed(w.Start(w.Scratch, "losetup", "--find", "--show", w.Outside("image")).Wait()))
	mount := w.Start(w.Scratch, "mount", "-o", "rw,"+w.diskOptions, device, w.Outside("disk")).Wait()
	w.succeed(w.Start(w.Scratch, "losetup", "--detach", device).Wait()) // which waits for its last user
	w.succeed(mount)
}

// CutPower stops the filesystem of UseDisk, with no flush. Any goroutine may call it.
func (w *Workspace) CutPower() error {
	const shutdown, noLogFlush = 0x8004587d, 2 // FS_IOC_SHUTDOWN
	disk, err := os.Open(w.Outside("disk"))
	if err != nil {
		return err
	}
	defer disk.Close()
	// The very descriptor that gets the call must be on the loop device of our image.
	var st unix.Stat_t
	if err := unix.Fstat(int(disk.Fd()), &st); err != nil {
		return err
	}
	backing, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(st.Dev), unix.Minor(st.Dev)))
	if err != nil || string(backing) != w.Outside("image")+"\n" {
		return errors.Join(fmt.Errorf("%s is not on this test's loop device", disk.Name()), err)
	}
	return unix.IoctlSetPointerInt(int(disk.Fd()), shutdown, noLogFlush)
}

// Reboot follows CutPower. It ends the daemon and the workers, and mounts the disk again.
func (w *Workspace) Reboot() {
	w.t.Helper()
	w.Tolerate("WARN")
	w.Tolerate("ERROR")
	w.abort(false)
	for len(w.workers) > 0 {
		w.workers[0].Stop()
	}
	w.Check(unix.Unmount(w.Outside("disk"), unix.MNT_DETACH))
	w.last = nil
	w.mountDisk()
}

// UseUpInodes takes all those of the disk of UseDisk, with files in a folder beside the project.
func (w *Workspace) UseUpInodes() (filler string) {
	w.t.Helper()
	filler = w.Outside("disk/inodes")
	err := os.MkdirAll(filler, 0o700)
	for err == nil {
		var file *os.File
		file, err = os.CreateTemp(filler, "")
		if err == nil {
			err = file.Close()
		}
	}
	if !errors.Is(err, unix.ENOSPC) {
		w.Check(err)
	}
	return filler
}

// Free returns the room left on the disk of UseDisk, once all is written.
func (w *Workspace) Free() int64 {
	w.t.Helper()
	disk, err := os.Open(w.Outside("disk"))
	w.Check(err)
	defer disk.Close()
	var fs unix.Statfs_t
	w.Check(errors.Join(unix.Syncfs(int(disk.Fd())), unix.Fstatfs(int(disk.Fd()), &fs)))
	return int64(fs.Bavail) * fs.Bsize
}

// FillDisk takes all the room on the disk of UseDisk, with a file beside the project.
func (w *Workspace) FillDisk() (filler string) {
	w.t.Helper()
	filler = w.Outside("disk/filler")
	file, err := os.OpenFile(filler, os.O_WRONLY|os.O_CREATE, 0o600)
	w.Check(err)
	defer file.Close()
	for step := w.Free(); step >= 512; {
		end, err := file.Seek(0, unix.SEEK_END)
		w.Check(err)
		if err := unix.Fallocate(int(file.Fd()), 0, end, step); errors.Is(err, unix.ENOSPC) {
			step /= 2
		} else {
			w.Check(err)
		}
	}
	return filler
}
