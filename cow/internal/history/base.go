package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

var errChangedBeneath = errors.New("it keeps changing beneath the mount")

// Bases serves the moments that branches stand on. Replaying the journal for each call would
// cost too much, so one view serves them all, for as long as it is in use and nothing waits to be erased.
type Bases struct {
	reader *Reader

	mu           sync.Mutex
	view         *View
	pinned, used time.Time
}

// NewBases reads nothing yet.
func NewBases(h *Reader) *Bases { return &Bases{reader: h} }

// At returns the workspace as it was at the mark at pos.
func (b *Bases) At(pos int64) tree.Base { return base{b, pos} }

// with tries work again on a new view if it meets a change that did not pass the mount, of which the pin knows nothing.
func (b *Bases) with(pos int64, work func(v *View) error) (err error) {
	const tries = 3
	b.mu.Lock()
	defer b.mu.Unlock()
	for range tries {
		isNew := b.view == nil
		if isNew {
			if err := b.open(); err != nil {
				return err
			}
		}
		b.used = time.Now()
		if err = b.backTo(pos); err == nil {
			err = cmp.Or(work(b.view), b.view.Err, b.view.Pin.Tree.Err())
		}
		if err == nil {
			return nil
		}
		if b.close(); isNew && !errors.Is(err, errChangedBeneath) {
			break
		}
	}
	return explainUnvouched(err)
}

func (b *Bases) backTo(pos int64) error {
	if pos < b.reader.Index.Floor().Pos {
		return errors.New("history no longer goes back to when the branch was made")
	} else if pos >= b.view.Pin.End {
		return errors.New("the journal ends before the branch was made")
	}
	return b.view.backUndamaged(pos)
}

func (b *Bases) open() error {
	h := b.reader
	h.Erasing.RLock()
	b.pinned = time.Now()
	pin, err := h.rec.Pin()
	if err != nil {
		h.Erasing.RUnlock()
		return err
	}
	view := NewView(h.Chronicle, pin)
	b.view = view
	h.Tasks.Go(func() {
		const period = 100 * time.Millisecond
		for b.keep(view, h.Tasks.Sleep(period)) { //nolint:revive // the condition does the work
		}
	})
	return nil
}

// keep reports whether a view is still open. A pin grows with every change, so even a busy one is made anew at times.
func (b *Bases) keep(view *View, running bool) bool {
	const idle, oldest = 10 * time.Second, time.Minute
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.view != view {
		return false
	}
	if running && time.Since(b.used) < idle && time.Since(b.pinned) < oldest && b.reader.Erasing.TryRLock() {
		b.reader.Erasing.RUnlock()
		return true
	}
	b.close()
	return false
}

func (b *Bases) close() {
	b.view.Close()
	b.view = nil
	b.reader.Erasing.RUnlock()
}

// undisturbed fails if n has changed since the pin, and not through the mount, which would have kept its ctime for us.
func (b *Bases) undisturbed(n *past.Node) error {
	if n.Inode == nil {
		return nil
	}
	var st unix.Stat_t
	err := b.view.Tree.Stat(n.Inode, &st)
	if tree.IsGone(err) || err == nil && (st.Ctim.Nano() != n.Present().Ctime || st.Ctim.Nano() > b.pinned.UnixNano()) {
		return errChangedBeneath
	}
	return err
}

type base struct {
	*Bases
	pos int64
}

func (b base) List(name string) (entries []tree.BaseEntry, _ error) {
	if err := CheckPaths(name); err != nil {
		return nil, err
	}
	complete := false
	err := b.with(b.pos, func(v *View) (stale error) {
		complete = false
		then := past.At(b.pos)
		dir := v.FolderAt(then, name)
		top := dir.State(".").Node
		if !top.IsDir() {
			return fmt.Errorf("%q: %w", name, past.ErrVanished)
		}
		generated := sync.OnceValue(func() func(string, bool) Folder { return v.Generated(then, then) })
		entries = nil
		for _, base := range dir.List(".") {
			s := dir.State(base)
			entry, err := describe(v, s)
			// A size stays with the branch for good. Once the change has its record, history has the right one.
			if entry.Name = base; s.Node.IsFile() && (s.Attrs == nil || err != nil) {
				stale = cmp.Or(stale, b.undisturbed(s.Node))
			}
			// A tool makes a missing file again, and would stop at one that it cannot read.
			if err == nil || entry.Attrs.Type() == unix.S_IFREG && !isMadeByTools(generated()(path.Join(name, base), false)) {
				entries = append(entries, entry)
			}
		}
		err := cmp.Or(b.undisturbed(top), v.Err, v.Pin.Tree.Err())
		complete = err == nil
		return cmp.Or(err, stale)
	})
	if complete && errors.Is(err, errChangedBeneath) { // one busy file must not close its directory
		err = nil
	}
	return entries, err
}

func isMadeByTools(f Folder) bool { return f.Path != "" && f.Kind != Git }

// describe says why the contents of a file are not known. It then gives it a size, so that reading it fails.
func describe(v *View, s past.State) (entry tree.BaseEntry, err error) {
	entry.Attrs = *cmp.Or(v.AttrsOf(s), &tree.Attrs{Mode: s.Node.Kind | unix.S_IRWXU})
	switch s.Node.Kind {
	case unix.S_IFDIR:
	case unix.S_IFREG:
		if err = v.Unknown(s); err != nil {
			entry.Attrs.Size = max(entry.Attrs.Size, 1)
		}
	default:
		entry.Spec, err = v.SpecOf(s)
	}
	return entry, err
}

func (b base) ReadAt(name string, buf []byte, offset int64) error {
	if err := CheckPaths(name); err != nil {
		return err
	}
	return b.with(b.pos, func(v *View) error {
		file, err := v.Open(past.At(b.pos), name)
		if err != nil || file == nil {
			return cmp.Or(err, past.ErrVanished)
		}
		contents, err := v.Reader(file.State)
		if err == nil {
			_, err = io.ReadFull(io.NewSectionReader(contents, offset, int64(len(buf))), buf)
		}
		return cmp.Or(b.undisturbed(file.Node), err)
	})
}
