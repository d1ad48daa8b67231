package gc

import (
	"fmt"
	"slices"
	"testing"

	"parallax/cow/internal/inventory"
)

func TestManyLossesAreSummedAndALoneOneKeepsItsName(t *testing.T) {
	items := []*inventory.Item{{Path: "docs/2031/notes", Size: 1}, {Path: "docs/2031/notes", Size: 2}}
	for i := range 100 {
		items = append(items, &inventory.Item{Path: fmt.Sprintf("data/raw/%d/file", i), Size: 10})
	}
	var l losses
	l.add(Oldest, items)
	l.add(Regenerable, []*inventory.Item{{Path: "web/node_modules/a/b", Regenerable: "web/node_modules", Size: 7}})

	want := []Loss{{"data/raw/", Oldest, 100, 1000}, {"web/node_modules/", Regenerable, 1, 7}, {"docs/2031/notes", Oldest, 1, 3}}
	if got := l.list(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
