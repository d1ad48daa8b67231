package baseline

import (
	"path"
	"slices"

	"parallax/cow/internal/evidence"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/tree"
)

func (b *Baseline) newJudge() *evidence.Judge {
	names := b.policy.Load().Regenerable
	files, err := evidence.PresentFiles(b.rec.Folder)
	if err != nil {
		names = nil // so all is precious
	}
	return evidence.NewJudge(files, names)
}

// judgeDir says why the names in a directory are to be left out, if they are. It needs no lock.
func (b *Baseline) judgeDir(judge *evidence.Judge, d *disk, name string) Omission {
	if path.Base(name) == folder.Name {
		return OtherStore
	}
	if name == "." || !b.mayBeRegenerable(d, name) {
		return covered
	}
	entries, err := d.list(name)
	var bases []string
	for _, entry := range entries {
		bases = append(bases, entry.Name())
	}
	if err == nil && !slices.Contains(bases, ".git") && judge.Regenerable(name, bases) {
		return Regenerable
	}
	return covered
}

func (b *Baseline) mayBeRegenerable(d *disk, name string) bool {
	if evidence.Named(b.policy.Load().Regenerable, path.Base(name)) {
		return true
	}
	_, err := d.lookAt(path.Join(name, evidence.TagName))
	return err == nil
}

// judgeAgain is for when the evidence has changed. It holds no lock while it reads that.
func (b *Baseline) judgeAgain() {
	paths := map[*node]string{}
	b.withTable(func(t *table) {
		if !t.evidence {
			return
		}
		t.evidence = false
		for n := range t.root.all() {
			if n.omitted == Regenerable || n.listed() && n != t.root && b.seemsRegenerable(t, n) {
				paths[n] = n.path()
			}
		}
	})
	b.judgeAll(paths)
}

func (b *Baseline) seemsRegenerable(t *table, dir *node) bool {
	return evidence.Named(b.policy.Load().Regenerable, dir.places[0].base) || t.at(place{dir, evidence.TagName}) != nil
}

// judgeAll takes directories with their paths.
func (b *Baseline) judgeAll(paths map[*node]string) {
	if len(paths) == 0 {
		return
	}
	d, judge, verdicts := newDisk(b.rec.Tree), b.newJudge(), map[*node]Omission{}
	defer d.close()
	for n, name := range paths {
		if _, err := d.lookAt(name); err == nil || !tree.IsGone(err) { // or it has its verdict where it has gone
			verdicts[n] = b.judgeDir(judge, d, name)
		}
	}
	b.withTable(func(t *table) {
		for n, verdict := range verdicts {
			if !t.has(n) || n.path() != paths[n] {
				continue
			}
			n.dir.judged = true
			if verdict != n.omitted && (verdict != covered || n.omitted == Regenerable || n.omitted == OtherStore) {
				t.omit(n, verdict)
			}
			t.review(n)
		}
	})
}

// RegenerableFolders lists those of which only the names are kept.
func (b *Baseline) RegenerableFolders() (paths []string) {
	b.withTable(func(t *table) {
		for n := range t.root.all() {
			if n.omitted == Regenerable {
				paths = append(paths, n.path())
			}
		}
	})
	return paths
}

// opaque says why the names in a directory are to be left out, if they are.
func (c *comparison) opaque(name string) Omission {
	if c.judge == nil {
		c.judge = c.newJudge()
	}
	return c.judgeDir(c.judge, c.disk, name)
}
