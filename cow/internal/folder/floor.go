package folder

import (
	"errors"
	"io/fs"

	"parallax/cow/internal/journal"
)

// ReadFloor returns where the history in j begins.
func (f *Folder) ReadFloor(j *journal.Journal) (journal.Floor, error) {
	line, err := f.Root.ReadFile(FloorFile)
	if errors.Is(err, fs.ErrNotExist) {
		return journal.Floor{First: 1}, nil
	} else if err != nil {
		return journal.Floor{}, err
	}
	return j.ParseFloor(line)
}

// WriteFloor comes before anything below the floor is erased.
func (f *Folder) WriteFloor(floor journal.Floor) error { return f.Replace(FloorFile, floor.Line()) }
