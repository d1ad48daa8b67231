package restore

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/cow/lines"
	"parallax/internal/pathspec"
)

// Why some hunks cannot be taken back.
var (
	ErrStale      = errors.New("the work's change to it is no longer the one that was shown")
	ErrNoSuchEdit = errors.New("its patch has no such edit")
)

// maxPatched is the size of the largest file for which there is a patch.
const maxPatched = 16 << 20

// Hunks are some of the edits that lines.Diff finds in the net change of some work to a file.
type Hunks struct {
	Path   string
	Digest string // of the two sides, by lines.Digest
	Edits  []int  // the first is 0
}

// choose turns the pathspecs and the hunks of a request into a choice, or into nil for all the work.
// The hunks are numbered as in the comparison of what shown selects.
func (a *attempt) choose(request *Undo, shown index.Selection) (*planning.Choice, error) {
	if len(request.Hunks) == 0 {
		if len(request.Paths) == 0 {
			return nil, nil
		}
		return &planning.Choice{Paths: &request.paths}, nil
	}
	differences, err := a.differences(shown)
	if err != nil {
		return nil, err
	}
	choice := &planning.Choice{}
	if len(request.Paths) > 0 {
		choice.Paths = &request.paths
	}
	for _, asked := range request.Hunks {
		d, known := differences[asked.Path]
		if !known {
			return nil, fmt.Errorf("%q: %w", asked.Path, ErrStale)
		}
		hunk, err := hunkOf(d, asked)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%q: %w", asked.Path, err)
		case isRegular(d.Before) && isRegular(d.After):
			choice.Hunks = append(choice.Hunks, hunk)
		default: // it came, went or is a symlink, and so has no parts
			choice.Files = append(choice.Files, d.Path)
		}
	}
	return choice, nil
}

// differences returns the net changes to files, by their paths.
func (a *attempt) differences(shown index.Selection) (map[string]past.Difference, error) {
	work, err := a.Index.Select(shown, a.view.Pin.LastID)
	if err != nil {
		return nil, err
	}
	if err := a.view.Back(work[len(work)-1].Start); err != nil {
		return nil, err
	}
	all, err := a.view.ChangesOf(work, pathspec.Set{})
	byPath := map[string]past.Difference{}
	for _, d := range all {
		if !d.IsDir() {
			byPath[d.Path] = d
		}
	}
	return byPath, err
}

func isRegular(f *past.File) bool { return f != nil && f.Node.Kind == unix.S_IFREG }

// editsOf returns the lines of both sides and all the edits between them, if those that were asked for are among them.
func editsOf(d past.Difference, asked Hunks) (old, made []string, edits []lines.Edit, _ error) {
	before, errBefore := contentsOf(d.Before)
	after, errAfter := contentsOf(d.After)
	if errBefore != nil || errAfter != nil || lines.Digest(before, after) != asked.Digest {
		return nil, nil, nil, ErrStale
	}
	old, made = lines.Split(before), lines.Split(after)
	edits = lines.Diff(old, made)
	if len(asked.Edits) == 0 || slices.Min(asked.Edits) < 0 || slices.Max(asked.Edits) >= len(edits) {
		return nil, nil, nil, fmt.Errorf("%w: it has %d, and the first is 0", ErrNoSuchEdit, len(edits))
	}
	return old, made, edits, nil
}

func hunkOf(d past.Difference, asked Hunks) (hunk planning.Hunk, _ error) {
	old, made, edits, err := editsOf(d, asked)
	if err != nil || d.Before == nil || d.After == nil {
		return hunk, err
	}
	chosen := slices.Compact(slices.Sorted(slices.Values(asked.Edits)))
	return planning.Hunk{
		Path: d.Path, Before: d.Before.State, After: d.After.State, Text: lines.Revert(old, made, edits, chosen),
		All: len(chosen) == len(edits), Other: d.From != "" || len(d.Aspects()) > 1,
	}, nil
}

func contentsOf(f *past.File) ([]byte, error) {
	if f == nil {
		return nil, nil
	}
	if f.Attrs().Size > maxPatched {
		return nil, unix.EFBIG
	}
	var contents bytes.Buffer
	err := f.Send(&contents)
	return contents.Bytes(), err
}
