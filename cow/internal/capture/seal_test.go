package capture

import (
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/index"
	"parallax/cow/internal/tree"
)

func makeFiles(t *testing.T, r *Recorder, cause *Cause, count int) (files []*tree.Inode) {
	for i := range count {
		must(t, r.Change(cause, func(tx *Tx) error {
			n, err := tx.Make(tree.Name{Dir: r.Tree.Root, Base: strconv.Itoa(i)}, tree.Spec{Mode: unix.S_IFREG | 0o600}, new(unix.Stat_t))
			files = append(files, n)
			return err
		}))
	}
	return files
}

// begun returns a cause whose snapshot no pause cuts.
func begun(t *testing.T, r *Recorder, key string) *Cause {
	cause := &Cause{Key: key}
	_, err := r.Begin(cause)
	must(t, err)
	return cause
}

func TestALargeCommandIsSealedAsItGoesAndCountedOnce(t *testing.T) {
	r := newRecorder(t)
	files := makeFiles(t, r, &Cause{Key: "first"}, maxUnsealed+1)
	cause := begun(t, r, "second")
	chmod := func(n *tree.Inode) { must(t, r.Change(cause, func(tx *Tx) error { return tx.Chmod(n, 0o644) })) }
	for _, n := range files {
		chmod(n)
	}
	must(t, NewCheckpointer(r, func([]index.Snapshot) error { return nil }).Tick())
	if left := len(r.captures.unsealed); left > 0 {
		t.Errorf("%d captures are still open", left)
	}
	chmod(files[0])
	if r.captures.unsealed[files[0]] == nil {
		t.Error("a later change is not captured")
	}
	found, err := r.Index.Snapshots(index.Now, 1)
	must(t, err)
	if got := found[0].Modified; got != len(files) {
		t.Errorf("%d files count as %d", len(files), got)
	}
}

func TestOneNewFileExpiresWithoutTheOthers(t *testing.T) {
	r := newRecorder(t)
	cause := begun(t, r, "maker")
	files := makeFiles(t, r, cause, 2)
	r.captures.expire(files[0])
	for i, n := range files {
		must(t, r.Change(cause, func(tx *Tx) error { return tx.Truncate(n, 1) }))
		if captured := r.captures.unsealed[n] != nil; captured != (i == 0) {
			t.Errorf("file %d is captured: %v", i, captured)
		}
	}
}
