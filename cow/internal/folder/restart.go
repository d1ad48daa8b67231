package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"parallax/cow/internal/journal"
)

// Revive is Open for a store that is known by other means, and has lost its
// format file. It writes that again, and locks the folder.
func Revive(workspace *os.Root, id string) (*Folder, error) {
	f, err := enter(workspace)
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

// JournalGone returns a GoneError if the store has had a journal, and has none.
// reported is the End of the last snapshot that was reported.
func (f *Folder) JournalGone(reported int64) error {
	files, err := fs.ReadDir(f.Root.FS(), JournalDir)
	empty := len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
	if empty && (reported > 0 || f.exists(FloorFile)) {
		return gone(JournalDir)
	}
	return nil
}

// Restart begins a journal in place of one that is gone. It goes on after the last
// snapshot and position, so that no id comes to mean another moment.
func (f *Folder) Restart(lastID uint64, reported int64) error {
	start := journal.Floor{First: lastID + 1}
	if reported > 0 {
		start.Pos = reported + 1
	}
	if err := f.Root.RemoveAll(path.Join(Chronicle, "index")); err != nil {
		return err
	}
	if err := f.WriteFloor(start); err != nil {
		return err
	}
	if err := f.Root.MkdirAll(JournalDir, 0o700); err != nil {
		return err
	}
	dir, err := f.Root.OpenRoot(JournalDir)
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
