package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/internal/atomicfile"
	"parallax/internal/fspath"
)

// FileName is the name of both files.
const FileName = "config.yaml"

// A Cover is a workspace's directory. The daemon must never wait for its own mount,
// so what lies in there is reached by descriptor. The zero Cover covers nothing.
type Cover struct {
	Path string
	Dir  *os.File
}

func (c Cover) holds(path string) bool {
	return c.Dir != nil && fspath.Within(path, c.Path)
}

// reach returns a way to a path without symlinks that does not lead through the mount.
func (c Cover) reach(path string) string {
	if !c.holds(path) {
		return path
	}
	return fmt.Sprintf("/proc/self/fd/%d/.%s", c.Dir.Fd(), path[len(c.Path):])
}

// A File holds one layer. It need not exist.
type File struct {
	Origin Origin
	Path   string // empty for a user without a home

	cover    Cover
	template string // its text while it does not exist
}

// UserFile is $XDG_CONFIG_HOME/parallax/config.yaml.
func UserFile(cover Cover) File {
	base := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(os.Getenv("HOME"), ".config")
	}
	if !filepath.IsAbs(base) {
		return File{Origin: User, template: string(Template())}
	}
	return File{User, filepath.Join(base, "parallax", FileName), cover, string(Template())}
}

// WorkspaceFile is the file in a folder at the top of a workspace.
func WorkspaceFile(cover Cover, folder string) File {
	return File{Workspace, filepath.Join(cover.Path, folder, FileName), cover, string(Template())}
}

// Beside is another file of the same folder, such as the policy.
func (f File) Beside(name, template string) File {
	f.template = template
	if f.Path != "" {
		f.Path = filepath.Join(filepath.Dir(f.Path), name)
	}
	return f
}

// Elsewhere is any file of the user's, which is reached with the same care.
func (f File) Elsewhere(path string) File { return File{Origin: User, Path: path, cover: f.cover} }

// A step is a name that is looked up on the way to a file.
type step struct {
	dir, name string
	through   bool // it is a directory, and the way goes on in it
}

// locate follows symlinks by hand, as the user's file is often a link into a
// repository of dotfiles, and that may be the very workspace.
func (f File) locate() (path string, steps []step) {
	if f.Origin == Workspace || f.Path == "" {
		return f.Path, []step{{dir: filepath.Dir(f.Path), name: filepath.Base(f.Path)}}
	}
	const maxLinks = 40
	path, rest := "/", strings.Split(f.Path, "/")
	for links := 0; len(rest) > 0; {
		dir, name := path, rest[0]
		path, rest = filepath.Join(dir, name), rest[1:]
		if name == "" || name == "." || name == ".." {
			continue
		}
		info, err := os.Lstat(f.cover.reach(path))
		steps = append(steps, step{dir, name, err == nil && info.IsDir() && len(rest) > 0})
		if err != nil {
			break
		}
		if target, err := os.Readlink(f.cover.reach(path)); err == nil {
			links++
			if links > maxLinks {
				return path, steps // which fails to open, as it is a link
			}
			path, rest = dir, append(strings.Split(target, "/"), rest...)
			if filepath.IsAbs(target) {
				path = "/"
			}
		}
	}
	return filepath.Join(path, filepath.Join(rest...)), steps
}

// named puts the file's own path in an error, and not the way that led to it.
func (f File) named(err error) error {
	if err == nil {
		return nil
	} else if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", f.Path, err)
}

// Text returns what the file holds, or the template if there is none.
func (f File) Text() ([]byte, error) {
	path, _ := f.locate()
	file, err := os.OpenFile(f.cover.reach(path), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	// A home that is closed to us, as after su or in a container, has no settings of ours.
	if _, unseen := os.Lstat(f.cover.reach(path)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) ||
		err != nil && f.Origin == User && errors.Is(unseen, fs.ErrPermission) {
		return []byte(f.template), nil
	} else if err != nil {
		return nil, f.named(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, f.named(errors.New("it is not a regular file"))
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(text) > maxFileSize {
		err = errTooLarge
	}
	return text, f.named(err)
}

// Load reads and parses the file.
func (f File) Load() (Layer, error) {
	text, err := f.Text()
	if err != nil {
		return Layer{}, err
	}
	layer, err := Parse(text)
	return layer, f.named(err)
}

// Update replaces the file's text with what change makes of it, all at once, and
// returns when that is on the disk. For a workspace, the caller holds the store's lock.
func (f File) Update(change func(old []byte) ([]byte, error)) error {
	path, _ := f.locate()
	if f.Path == "" {
		return errors.New("neither XDG_CONFIG_HOME nor HOME is set to an absolute path")
	} else if f.Origin == User && f.cover.holds(path) {
		return f.named(errors.New("it lies in the workspace, where the daemon changes nothing that history would miss"))
	}
	parent := f.cover.reach(filepath.Dir(path))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return f.named(err)
	}
	dir, err := os.Open(parent)
	if err != nil {
		return f.named(err)
	}
	defer dir.Close()
	if f.Origin == User {
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_EX) // NFS cannot lock a directory
	}
	text, err := f.Text()
	if err != nil {
		return err
	}
	if text, err = change(text); err != nil {
		return err
	}
	if err := atomicfile.Rewrite(f.cover.reach(path), text); err != nil {
		return f.named(err)
	}
	return f.named(dir.Sync())
}
