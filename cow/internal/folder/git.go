package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// hideFromGit has git ignore the folder, and take chronicle for a repository of
// its own, which is what git clean spares.
func (f *Folder) hideFromGit() error {
	if err := f.writeIfMissing(gitignore, "*\n"); err != nil {
		return err
	}
	for _, dir := range []string{"objects", "refs"} {
		if err := f.Root.MkdirAll(path.Join(Chronicle, ".git", dir), 0o700); err != nil {
			return err
		}
	}
	return f.writeIfMissing(path.Join(Chronicle, ".git", "HEAD"), "ref: refs/heads/main\n")
}

func (f *Folder) writeIfMissing(name, text string) error {
	if info, err := f.Root.Lstat(name); err == nil && info.Size() > 0 {
		return nil
	}
	return f.Root.WriteFile(name, []byte(text), 0o600)
}

// Swept reports whether git clean has taken the files beside chronicle.
func (f *Folder) Swept() bool {
	_, err := f.Root.Lstat(gitignore)
	return errors.Is(err, fs.ErrNotExist)
}

// PutBack restores those of the named files that are missing from their spare
// links, and returns their names.
func (f *Folder) PutBack(names ...string) (restored []string, err error) {
	for _, name := range names {
		err := f.Root.Link(path.Join(spareDir, name), name)
		if err == nil {
			restored = append(restored, name)
		} else if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return restored, err
		}
	}
	return restored, f.hideFromGit()
}

// KeepSpare keeps a second link to a file of the folder, where git clean does
// not reach. If the file was replaced, the one before it is kept as well.
func (f *Folder) KeepSpare(name string) error {
	spare := path.Join(spareDir, name)
	info, err := f.Root.Lstat(name)
	if err != nil {
		return err
	}
	if old, err := f.Root.Lstat(spare); err == nil {
		if os.SameFile(info, old) {
			return nil
		}
		if err := f.Root.Rename(spare, spare+".before"); err != nil {
			return err
		}
	}
	if err := f.Root.MkdirAll(spareDir, 0o700); err != nil {
		return err
	}
	return f.Root.Link(name, spare)
}
