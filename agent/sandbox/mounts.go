package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// namespaces starts a helper in those that its means call for. The user keeps their own ids.
// Root needs no user namespace, in which it would lose its rights over other users' files.
func (m means) namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{}
	if !m.Namespaces {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	if m.ownNetwork() {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	return attr
}

// A mounter is the helper, while it builds a view in its new mount namespace.
type mounter struct {
	*view
	abi     int
	ruleset int // of Landlock, which is to learn of the new filesystems
}

// build copies the mounts that stay writable or in sight before it makes the rest read-only and covers it.
func (m mounter) build() error {
	if err := keepMountsPrivate(); err != nil {
		return err
	}
	trees, err := m.copyTrees()
	if err != nil {
		return err
	}
	if err := readOnly(unix.AT_FDCWD, "/", unix.AT_RECURSIVE); err != nil {
		return err
	}
	if err := errors.Join(m.ownTerminals(), m.touchableNull(), m.ownSSHSettings()); err != nil {
		return err
	}
	for _, c := range m.Covers {
		if err := m.cover(c, trees[c.Source]); err != nil {
			return err
		}
	}
	if err := m.makeMountPoints(); err != nil {
		return err
	}
	for _, b := range m.Binds {
		if tree, copied := trees[b.Path]; copied {
			if err := attach(tree, b.Path); err != nil {
				return err
			}
		}
	}
	return os.Chdir(m.Dir)
}

func keepMountsPrivate() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keep its mounts to itself: %w", err)
	}
	return nil
}

// copyTrees passes over a path that has gone since it was planned. The descriptors close with execve.
func (m mounter) copyTrees() (map[string]int, error) {
	all := m.Binds
	for _, c := range m.Covers {
		if c.Source != "" {
			all = append(all, bind{Path: c.Source, Writable: true})
		}
	}
	trees := map[string]int{}
	for _, b := range all {
		tree, err := copyTree(cmp.Or(b.Source, b.Path))
		if errors.Is(err, unix.ENOENT) {
			continue
		} else if err == nil && !b.Writable {
			err = readOnly(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
		}
		if err != nil {
			return nil, err
		}
		trees[b.Path] = tree
	}
	return trees, nil
}

// openPlain follows no symlink, which another session could have put in the way.
func openPlain(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func failed(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: path, Err: err}
}

func copyTree(path string) (tree int, err error) {
	fd, err := openPlain(path)
	if err == nil {
		defer unix.Close(fd)
		tree, err = unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	}
	return tree, failed("copy the mount of", path, err)
}

func attach(tree int, path string) error {
	fd, err := openPlain(path)
	if err == nil {
		defer unix.Close(fd)
		err = unix.MoveMount(tree, "", fd, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	return failed("mount", path, err)
}

func readOnly(dir int, path string, flags uint) error {
	return failed("make read-only", path, unix.MountSetattr(dir, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func mountTmpfs(path string) error {
	return failed("mount a tmpfs on", path, unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"))
}

func (m mounter) cover(c cover, tree int) (err error) {
	if c.Source == "" {
		err = mountTmpfs(c.Path)
	} else {
		err = attach(tree, c.Path)
	}
	if err != nil || c.Closed {
		return err
	}
	return errors.Join(unix.Chmod(c.Path, unix.S_ISVTX|0o777), m.allow(c.Path, own))
}

func (m mounter) allow(path string, a access) error {
	fd, err := openPlain(path)
	if err == nil {
		defer unix.Close(fd)
		allowed := rights[a] & versions[m.abi].HandledAccessFS
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			allowed &= ofFiles
		}
		err = ll.LandlockAddPathBeneathRule(m.ruleset, &ll.PathBeneathAttr{AllowedAccess: uint64(allowed), ParentFd: fd}, 0)
	}
	return failed("allow", path, err)
}

// makeMountPoints makes the way through a cover to each bind. That way is read-only, or a
// session could write beside its project and believe that the file would stay.
func (m mounter) makeMountPoints() error {
	ways := map[string]bool{}
	for _, b := range m.Binds {
		c, covered := coverOf(b.Path, m.Covers)
		if !covered || m.isBound(filepath.Dir(b.Path)) {
			continue
		}
		if top := c.top(b.Path); top != b.Path && !ways[top] {
			ways[top] = true
			if err := errors.Join(os.MkdirAll(top, 0o755), mountTmpfs(top)); err != nil {
				return err
			}
		}
		if err := makeMountPoint(b); err != nil {
			return err
		}
	}
	var err error
	for link, target := range m.Links {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
	}
	for top := range ways {
		err = errors.Join(err, readOnly(unix.AT_FDCWD, top, 0))
	}
	return err
}

func makeMountPoint(b bind) error {
	if b.Dir {
		return os.MkdirAll(b.Path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(b.Path), 0o755), os.WriteFile(b.Path, nil, 0o600))
}
