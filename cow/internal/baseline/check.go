package baseline

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/tree"
)

// A claim is that the store has some contents of a file. Where they lie never changes, so that needs no lock.
type claim struct {
	node     *node
	path     string
	contents *contents
}

// Check reads all that the baseline has. What is damaged is secured again, if the workspace still has it.
// Its caller keeps gc out.
func (b *Baseline) Check() (faults []string, _ error) {
	defer b.withTable(func(*table) { b.checking = false })
	faults = b.replaceUnreadable()
	var claims []claim
	err := b.paused(func(t *table) error {
		b.checking = true
		if b.fault != nil {
			faults, b.fault = append(faults, rebuilt(b.fault)), nil
		}
		for n := range t.root.all() {
			if n.contents != nil {
				claims = append(claims, claim{n, n.path(), n.contents})
			}
		}
		return nil
	})
	objects := gitobjects.NewReader(b.links.open)
	defer objects.Close()
	for i := 0; i < len(claims) && err == nil; i++ {
		c := claims[i]
		switch failure := b.readAll(c.contents, objects); {
		case b.rec.Tasks.Stopping():
			err = tree.ErrClosed
		case isShortage(failure):
			err = fmt.Errorf("read the baseline's copy of %q: %w", c.path, failure)
		case failure != nil && b.dropDamaged(c):
			faults = append(faults, fmt.Sprintf("the baseline's copy of %q was damaged", c.path))
		}
	}
	if err != nil || len(faults) == 0 {
		return faults, err
	}
	return faults, b.Secure(nil)
}

// replaceUnreadable gives up a table that the disk fails to read, time after time.
func (b *Baseline) replaceUnreadable() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.load() == nil {
		return nil
	}
	err := b.load()
	if !errors.Is(err, unix.EIO) {
		return nil
	}
	b.restart()
	return []string{rebuilt(err)}
}

func rebuilt(cause error) string { return cause.Error() + ", and has been built again" }

func (b *Baseline) readAll(c *contents, objects *gitobjects.Reader) (err error) {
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
	return err
}

// dropDamaged reports whether the table still relied on those contents.
func (b *Baseline) dropDamaged(c claim) (relied bool) {
	b.withTable(func(t *table) {
		n := c.node
		relied = n.contents == c.contents && t.has(n) && n.secured()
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
