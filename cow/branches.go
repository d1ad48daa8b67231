package cow

import (
	"errors"

	"parallax/cow/internal/upper"
)

// NewBranch lists a branch of the workspace as it is now. prepare gives it a directory, and makes its store there.
func (s *Store) NewBranch(name string, cause Cause, prepare func(*Branch) error) (Branch, error) {
	b, err := s.Branches.New(name)
	if err != nil {
		return b, err
	}
	if err := prepare(&b); err != nil {
		return b, err
	}
	s.Protect(nil)
	// Until it is listed, retention could take what it stands on.
	return b, s.GC.Paused(func() (err error) {
		if b.Snapshot, err = s.recorder.Mark(cause, "branch "+name); err != nil {
			return err
		}
		mark, err := s.Index.Snapshot(b.Snapshot)
		if err := errors.Join(err, s.Checkpoint()); err != nil {
			return err
		}
		b.Pos = mark.Start
		return s.Branches.Put(b)
	})
}

// BaseOf returns the workspace as it was when a branch was made.
func (s *Store) BaseOf(b Branch) Base { return s.bases.At(b.Pos) }

// HasBase reports whether history still goes back to when a branch was made.
func (s *Store) HasBase(b Branch) bool { return b.Pos >= s.Index.Floor().Pos }

// Merge brings the changes of a branch, and is otherwise like Undo.
func (s *Store) Merge(request Merge) (Outcome, error) {
	defer s.Protect(nil)
	return s.restorer.Merge(request)
}

// OpenBranchFiles reads the files of a branch's store without its lock. The caller closes their Top.
func OpenBranchFiles(f *Folder, base Base) (*BranchFiles, error) {
	top, err := f.OpenUpper()
	if err != nil {
		return nil, err
	}
	return &upper.Files{Tree: upper.Tree{Top: top}, Base: base}, nil
}
