package baseline

import (
	"errors"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
)

// A retired blob has passed from the table to a record. A survey from before that record knows it from neither.
type retired struct {
	spans.Span
	pos int64 // in the journal, after the record
}

func (c *comparison) retire(pieces []blobs.Piece) {
	for _, span := range (&contents{pieces: pieces}).spans() {
		c.retired = append(c.retired, retired{span, c.rec.Journal.End()})
	}
}

// Sweep calls erase with the blobs that the baseline needs, and those that it has given to history
// since a position. It stores no other meanwhile. It also lets go of the files that it no longer needs.
func (b *Baseline) Sweep(since int64, erase func(needed []spans.Span) error) error {
	b.copying.Lock()
	defer b.copying.Unlock()
	if err := b.follow(); err != nil {
		return err
	}
	b.packer = nil // what it knows is about to be erased
	var needed []spans.Span
	b.withTable(func(t *table) {
		for n := range t.root.all() {
			if n.contents != nil {
				needed = append(needed, n.contents.spans()...)
			}
		}
		var recent []retired
		for _, r := range b.retired {
			if r.pos > since {
				needed, recent = append(needed, r.Span), append(recent, r)
			}
		}
		b.retired, b.garbage = recent, 0
		b.account(t)
	})
	_ = b.Save() // on a full disk, the room comes first; the table on the disk can tell a blob that has gone
	return errors.Join(erase(needed), b.sweepLinksLocked())
}

// Known lists the blobs of the baseline, for history to share.
func (b *Baseline) Known() (refs []blobs.Ref) {
	b.withTable(func(t *table) {
		for n := range t.root.all() {
			for i := 0; n.contents != nil && i < len(n.contents.pieces); i++ {
				refs = append(refs, n.contents.pieces[i].Ref)
			}
		}
	})
	return refs
}

// BeforePrune lets the table do without the records so far.
func (b *Baseline) BeforePrune() {
	if b.follow() == nil {
		_ = b.save(true) // a full disk must not stop pruning; the table is built anew if it is not saved later
	}
}

// AfterForget waits for the copies that are under way, and has the table let go of the forgotten contents.
func (b *Baseline) AfterForget() error {
	b.copying.Lock()
	defer b.copying.Unlock()
	if err := b.follow(); err != nil {
		return err
	}
	return b.Save()
}

// sweepLinks removes those that hold nothing that is needed. Removing one moves a ctime, so a file
// of the workspace keeps its link, unless it is forgotten.
func (b *Baseline) sweepLinks() error {
	b.copying.Lock()
	defer b.copying.Unlock()
	return b.sweepLinksLocked()
}

func (b *Baseline) sweepLinksLocked() error {
	numbers, err := b.links.list()
	if len(numbers) == 0 {
		return err
	}
	b.withTable(func(t *table) {
		needed, unsure := t.neededLinks()
		for _, ino := range numbers {
			if needed[ino] {
				continue
			}
			// A file that has come back may not have been looked at yet.
			if st, failure := b.links.stat(ino); failure == nil && (st.Nlink == 1 || !unsure) {
				err = errors.Join(err, b.links.remove(ino))
			}
		}
	})
	return err
}

func (t *table) neededLinks() (needed map[uint64]bool, unsure bool) {
	needed = map[uint64]bool{}
	for n := range t.root.all() {
		unsure = unsure || t.pending[n]
		if n.omitted != Forgotten {
			needed[n.ino] = true
		}
		if c := n.contents; c != nil {
			needed[c.link] = true
			if c.object != nil {
				needed[c.object.File], needed[c.object.Index] = true, true
			}
		}
	}
	return needed, unsure
}
