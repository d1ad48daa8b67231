package history

import (
	"fmt"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestEqualSavesOfALargeFileAreStoredOnce(t *testing.T) {
	const (
		inPlace   = `dd if=../same of=file bs=1M conv=notrunc status=none`
		rewritten = `cat ../same > file`
		renamed   = `cp ../same tmp; mv tmp file`
		oddWrites = `dd if=../same of=file bs=50000 conv=notrunc status=none`
	)
	for name, c := range map[string]struct {
		mib   int64
		saves []string
	}{
		"renamed over": {128, []string{renamed, renamed, renamed}},
		"rewritten":    {16, []string{rewritten, rewritten, rewritten}},
		"in place":     {16, []string{inPlace, inPlace, inPlace}},
		"each way":     {72, []string{inPlace, renamed, oddWrites, rewritten, `rm file`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(harness.Noise + fmt.Sprintf(`noise file %d; cp file ../same`, c.mib*harness.KiB))
			w.Mount()
			before, mark := w.Manifest(), w.Mark()
			for _, save := range c.saves {
				w.Sh(save)
			}

			if name == "each way" { // on a busy machine, the background does not always get to all of these
				w.Collect()
			}
			if !harness.Soon(func() bool { return w.Space().Size < (c.mib+2)*harness.MiB }) {
				t.Fatalf("history is %+v", w.Space("--usage"))
			}
			w.Sh(`echo last > file`)
			w.Collect()
			w.Unmount()
			if size := total(storeUsage(w)); size > (c.mib+4)*harness.MiB {
				t.Errorf("the store takes %d bytes", size)
			}
			w.ExpectConsistent()
			w.Rollback(mark)
			w.Expect("after the rollback", before)
		})
	}
}

func TestALargeFileWithoutADuplicateComesBackAsTheSameInode(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`noise first 66000; noise second 66000`)
	inode, mark := w.Stat("first").Ino, w.Mark()
	w.Sh(`rm first second`)
	w.Unmount()
	if c := w.Collect(); c.Packed != 0 {
		t.Errorf("%+v", c)
	}
	w.Rollback(mark)
	if now := w.Stat("first").Ino; now != inode {
		t.Errorf("it was inode %d, and is %d", inode, now)
	}
}
