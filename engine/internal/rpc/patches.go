package rpc

import (
	"bytes"
	"cmp"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/cow/lines"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/patch"
	"parallax/ipc"
)

// maxDiffed is the size above which a file counts as binary.
const maxDiffed = 16 << 20

// A renderer turns differences into the messages that a request asks for.
type renderer struct {
	patches, withGit bool
	ofWork           bool // so each may have been undone
	context          int
	mayShow          func(cow.Difference) error
}

// message returns nil for what has no place in the reply. With patches, a folder
// has one only if it is folded, or if files in it may have changed unseen.
func (r renderer) message(d cow.Difference) *ipc.Difference {
	if d.Fold != nil || !r.patches && !d.Carried {
		return r.describe(d)
	}
	d, seen := d.Narrowed(func(path string) bool { return r.withGit || !history.InsideGit(path) })
	if !r.patches || !seen || d.IsDir() && d.Unknown == nil {
		return nil
	}
	message := r.describe(d)
	if d.Unknown != nil {
		return message
	}
	if err := r.mayShow(d); err != nil {
		message.Unknown, message.Withheld = fit.Text(err.Error()), true
	} else {
		r.addPatch(message, d)
	}
	return message
}

func (r renderer) describe(d cow.Difference) *ipc.Difference {
	message := &ipc.Difference{Path: []byte(d.Path), From: []byte(d.From), Effect: d.Effect(), Directory: d.IsDir(), Aspects: d.Aspects()}
	message.Undone, message.Ignored = r.ofWork && d.IsUndone(), d.Ignored
	if d.Unknown != nil {
		message.Unknown = fit.Text(d.Unknown.Error())
	}
	if d.Fold != nil {
		message.Fold = &ipc.Fold{Kind: d.Fold.Kind, Files: int64(d.Fold.Files)}
	}
	if d.Fold != nil && r.mayShow(d) == nil { // it tells of the contents of git's files
		for _, phrase := range d.Fold.Activity {
			message.Fold.Activity = append(message.Fold.Activity, fit.Text(phrase))
		}
	}
	return message
}

func (r renderer) addPatch(message *ipc.Difference, d cow.Difference) {
	from := cmp.Or(d.From, d.Path)
	// Contents that are the same need not be read, however large.
	read := d.Edited || d.Before == nil || d.After == nil
	before, errBefore := sideOf(d.Before, from, read)
	after, errAfter := sideOf(d.After, d.Path, read)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		message.Unknown = fit.Text(err.Error())
		return
	}
	var out bytes.Buffer
	stat, _ := patch.Write(&out, before, after, r.context) // a buffer takes all
	message.Patch, message.Added, message.Removed, message.Binary = out.Bytes(), int64(stat.Added), int64(stat.Removed), stat.Binary
	if stat.Added+stat.Removed == 0 || !isRegular(before) || !isRegular(after) {
		return
	}
	message.Digest = lines.Digest(before.Data, after.Data)
	if r.ofWork {
		markUndoneEdits(message, d, before.Data, after.Data)
	}
}

func isRegular(side *patch.Side) bool { return side != nil && side.Mode&unix.S_IFMT == unix.S_IFREG }

func markUndoneEdits(message *ipc.Difference, d cow.Difference, before, after []byte) {
	now, known := d.Present().Text()
	if !known || bytes.Equal(now, after) {
		return
	}
	old := lines.Split(before)
	edits := lines.Diff(old, lines.Split(after))
	for _, i := range lines.Reverted(old, lines.Split(now), edits) {
		message.UndoneEdits = append(message.UndoneEdits, uint32(i))
	}
	onlyEdits := d.From == "" && len(message.Aspects) == 1
	message.Undone = message.Undone || onlyEdits && len(message.UndoneEdits) == len(edits)
}

// sideOf returns nil for what git cannot hold.
func sideOf(f *cow.File, path string, read bool) (*patch.Side, error) {
	if f == nil {
		return nil, nil
	}
	attrs := f.Attrs()
	if attrs.Type() != unix.S_IFREG && attrs.Type() != unix.S_IFLNK {
		return nil, nil
	}
	side := &patch.Side{Path: path, Mode: attrs.Mode}
	if !read {
		return side, nil
	}
	side.Size, side.Opaque = attrs.Size, attrs.Size > maxDiffed
	if side.Opaque {
		return side, nil
	}
	var data bytes.Buffer
	err := f.Send(&data)
	side.Data, side.Size = data.Bytes(), int64(data.Len())
	return side, err
}
