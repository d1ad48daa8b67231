package cow

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"parallax/cow/internal/journal"
)

// ReviveFolder is OpenFolder for a store that is known by other means, and has lost its
// format file. It writes that again, and locks the folder.
func ReviveFolder(workspace *os.Root, id string) (*Folder, error) {
	f, err := enterFolder(workspace)
	if err != nil {
		return nil, err
	}
	err = f.Lock()
	if err == nil {
		err = errors.Join(f.hideFromGit(), f.SetID(id))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Has reports whether a file beside chronicle is there, or can be put back.
func (f *Folder) Has(name string) bool { return f.exists(name) || f.exists(path.Join(spareDir, name)) }

func (f *Folder) exists(name string) bool {
	_, err := f.Root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// JournalGone returns a GoneError if the store has had a journal, and has none. reported is as in Options.
func (f *Folder) JournalGone(reported int64) error {
	files, err := fs.ReadDir(f.Root.FS(), journalDir)
	empty := len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
	return errorIf(empty && (reported > 0 || f.exists(floorFile)), gone(journalDir))
}

// Restart begins a journal in place of one that is gone. It goes on after the last
// snapshot and position, so that no id comes to mean another moment.
func (f *Folder) Restart(lastID uint64, reported int64) error {
	start := floor{First: lastID + 1}
	if reported > 0 {
		start.Pos = reported + 1
	}
	if err := f.Root.RemoveAll(path.Join(chronicle, "index")); err != nil {
		return err
	}
	if err := f.replace(floorFile, start.line()); err != nil {
		return err
	}
	if err := f.Root.MkdirAll(journalDir, 0o700); err != nil {
		return err
	}
	dir, err := f.Root.OpenRoot(journalDir)
	if err != nil {
		return err
	}
	j, err := journal.Open(dir)
	if err != nil {
		return err
	}
	err = j.MendTail(0, reported)
	if err == nil { // a floor is believed only with a record at it
		err = j.Append(&journal.Record{Kind: journal.Closed})
	}
	return errors.Join(err, j.Sync(), j.Close())
}
