package reserve

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// A disk can also run out of inodes, which a shelf, a checkpoint and the floor each need.
// So the reserve has empty files too.
const (
	inodeDir     = "chronicle/inodes"
	inodeReserve = 128
	inodeStep    = 16

	lowInodes = 1 << 16 // with fewer than this, they are made
	fewInodes = 8       // and with fewer than this, given up
)

func (r *Reserve) freeInodes() int64 {
	fs := r.statfs() // one that does not say has no limit
	return inodesLeft(&fs)
}

// inodesLeft knows both ways to say that there is no limit: btrfs counts no inodes, and CephFS has -1 free.
func inodesLeft(fs *unix.Statfs_t) int64 {
	const unlimited = 1 << 62
	if fs.Files == 0 {
		return unlimited
	}
	return int64(min(fs.Ffree, unlimited))
}

func (r *Reserve) spareInodes() []fs.DirEntry {
	files, _ := fs.ReadDir(r.root.FS(), inodeDir) // without them, a full disk is just less kind
	return files
}

func (r *Reserve) keepInodes() {
	free := r.freeInodes()
	if free >= lowInodes {
		r.inodesSpent = false
		return
	}
	have := int64(len(r.spareInodes()))
	if free+have < inodeReserve+inodeStep {
		return
	}
	r.inodesSpent = false
	err := r.root.MkdirAll(inodeDir, 0o700)
	for i := 0; have < inodeReserve && i < inodeReserve && err == nil; i++ {
		var file *os.File
		file, err = r.root.OpenFile(path.Join(inodeDir, strconv.Itoa(i)), os.O_CREATE, 0o600)
		if err == nil {
			err = file.Close()
		}
	}
}

func (r *Reserve) releaseInodes(count, keep int64) (released bool) {
	spare := r.spareInodes()
	for _, file := range spare[:max(min(count, int64(len(spare))-keep), 0)] {
		released = r.root.Remove(path.Join(inodeDir, file.Name())) == nil || released
	}
	r.inodesSpent = r.inodesSpent || released
	return released
}

func (r *Reserve) ensureInodes(count int64) error {
	if free := r.freeInodes(); free < count+fewInodes && free+int64(len(r.spareInodes()))-inodeStep >= count {
		r.releaseInodes(count+inodeStep-free, inodeStep)
	}
	if free := r.freeInodes(); free < count {
		return fmt.Errorf("it needs %d inodes, and the disk has %d: %w", count, free, unix.ENOSPC)
	}
	return nil
}
