package baseline

import (
	"errors"
	"fmt"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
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
		for _, r := range t.retired {
			if r.pos > since {
				needed, recent = append(needed, r.Span), append(recent, r)
			}
		}
		t.retired, b.garbage = recent, 0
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

// AfterForget waits for the copies that are under way. It then writes the file anew, which so has
// no digest of the forgotten contents either.
func (b *Baseline) AfterForget() error {
	b.copying.Lock()
	defer b.copying.Unlock()
	if err := b.follow(); err != nil {
		return err
	}
	b.withTable(func(*table) { b.file.invalidate() })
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

// Check reads all that the baseline has. What is damaged is secured again, if the workspace still has it.
// Its caller keeps gc out.
func (b *Baseline) Check() (faults []string, _ error) {
	var jobs []*job
	err := b.paused(func(t *table) error {
		if b.fault != nil {
			faults, b.fault = append(faults, b.fault.Error()+", and has been built again"), nil
		}
		for n := range t.root.all() {
			if c := n.contents; c != nil {
				jobs = append(jobs, &job{node: n, path: n.path(), previous: c, result: &contents{size: c.size, pieces: c.pieces, object: c.object, link: c.link}})
			}
		}
		return nil
	})
	objects := gitobjects.NewReader(b.links.open)
	defer objects.Close()
	for i := 0; i < len(jobs) && err == nil; i++ {
		j := jobs[i]
		if b.rec.Tasks.Stopping() {
			err = tree.ErrClosed
		} else if !b.sound(j.result, objects) && b.dropDamaged(j) {
			faults = append(faults, fmt.Sprintf("the baseline's copy of %q was damaged", j.path))
		}
	}
	if err != nil || len(faults) == 0 {
		return faults, err
	}
	return faults, b.Secure(nil)
}

func (b *Baseline) sound(c *contents, objects *gitobjects.Reader) bool {
	var err error
	switch {
	case c.object != nil:
		_, err = objects.Read(c.object, c.size)
	case c.link != 0:
		_, err = b.links.stat(c.link)
	}
	for i := 0; i < len(c.pieces) && err == nil; i++ {
		if piece := c.pieces[i]; piece.Ref != (blobs.Ref{}) {
			_, err = b.rec.Blobs.Get(piece.Ref, piece.Len())
		}
	}
	return err == nil
}

// dropDamaged reports whether the table still relied on those contents.
func (b *Baseline) dropDamaged(j *job) (relied bool) {
	b.withTable(func(t *table) {
		n := j.node
		relied = n.contents == j.previous && n.secured()
		if !relied {
			return
		}
		if o := n.contents.object; o != nil { // or it would be found there again
			for file := range t.root.all() {
				if file.contents.shared() && file.contents.link == o.File {
					t.outdate(file, everything)
					t.changed(file)
				}
			}
		}
		t.setContents(n, nil)
		t.changed(n)
		t.review(n)
	})
	return relied
}
