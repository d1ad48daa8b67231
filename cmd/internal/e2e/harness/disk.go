package harness

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// UseDisk moves the empty project, and the state folder with it, to a new filesystem
// on a loop device. The kernel frees that device once it is unmounted. It needs root.
func (w *Workspace) UseDisk(size int64, mkfs ...string) {
	w.t.Helper()
	image, disk := w.Outside("image"), w.Outside("disk")
	w.Check(errors.Join(os.WriteFile(image, nil, 0o600), os.Truncate(image, size), os.Mkdir(disk, 0o755)))
	w.succeed(w.Start(w.Scratch, append(mkfs, image)...).Wait())
	w.succeed(w.Start(w.Scratch, "mount", "-o", "loop", image, disk).Wait())
	w.inner = append(w.inner, disk)

	w.Dir = filepath.Join(disk, "project")
	state := filepath.Join(disk, "state")
	w.Check(errors.Join(os.Mkdir(w.Dir, 0o755), os.Mkdir(state, 0o700), os.Symlink(state, w.Outside("state"))))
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
