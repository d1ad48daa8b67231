package cow

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A file that one command makes and deletes is not kept, unless another has had a hand in its names.
func TestAnUndoFindsAFileThatItsMakerHasDeleted(t *testing.T) {
	for name, move := range map[string]func(*bench, *Tx) error{
		"renamed":   func(b *bench, tx *Tx) error { return tx.Rename(b.name("made"), b.name("moved"), 0) },
		"exchanged": func(b *bench, tx *Tx) error { return tx.Rename(b.name("made"), b.name("moved"), unix.RENAME_EXCHANGE) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"first": "", "moved": "old"})
			mover := &Cause{Key: "mover"}
			must(t, b.Change(mover, func(tx *Tx) error { return tx.Rename(b.name("first"), b.name("second"), 0) }))
			id := b.Index.LastID()
			var made *Inode // held, as the kernel would
			b.change(func(tx *Tx) (err error) {
				made, err = tx.Make(b.name("made"), Spec{Mode: unix.S_IFREG | 0o644}, new(unix.Stat_t))
				return err
			})
			defer b.Files.Release(made, 1)
			b.write("made", "new")
			must(t, b.Change(mover, func(tx *Tx) error { return move(b, tx) }))
			b.change(func(tx *Tx) error { return tx.Remove(b.name("moved"), false) })

			outcome, err := b.Undo(Undo{Work: Only(id), Options: RestoreOptions{Force: true}})
			if must(t, err); len(outcome.Problems) > 0 {
				t.Errorf("the undo has the problems %v", outcome.Problems)
			}
			b.holds(map[string]string{"first": "", "made": "new", "moved": "old"})
		})
	}
}
