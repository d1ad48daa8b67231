package cow

import (
	"strings"
	"testing"
)

func TestAFileThatWasOnlyMovedIsShownAsOfItsLastMove(t *testing.T) {
	b := newBench(t, map[string]string{"a": "old"})
	mover := &Cause{Key: "mover"}
	move := func(from, to string) {
		must(t, b.Change(mover, func(tx *Tx) error { return tx.Rename(b.name(from), b.name(to), 0) }))
	}
	id, err := b.Begin(mover)
	must(t, err)
	move("a", "b")
	b.write("b", "new")
	move("b", "c")
	var shown strings.Builder
	must(t, b.History.Compare(Comparison{From: id}, func(d Difference) error { return d.After.Send(&shown) }))
	if shown.String() != "new" {
		t.Errorf("it is shown with %q", shown.String())
	}
}
