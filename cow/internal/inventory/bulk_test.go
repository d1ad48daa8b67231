package inventory

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"parallax/cow/internal/blobs"
)

// deleted adds a held file.
func (v *Inventory) deleted(snapshot uint64, path string, size int64) {
	pos := int64(len(v.Items) + 1)
	v.Items = append(v.Items, &Item{Since: pos, version: pos, Snapshot: snapshot, Path: path, Held: fmt.Sprint("/0/", pos), Size: size})
}

// overwritten adds a version of one blob, which takes 1000 bytes with its salt.
func (v *Inventory) overwritten(path string, blob int64) {
	pos := int64(len(v.Items) + 1)
	v.Items = append(v.Items, &Item{Since: pos, version: pos, Path: path, Blob: blobs.Ref{Pos: blob}, Length: 984})
}

func names(versions []*Version) string {
	var all []string
	for _, v := range versions {
		all = append(all, fmt.Sprint(v.Path, "@", v.Snapshot))
	}
	return strings.Join(all, " ")
}

func TestBulkyOrder(t *testing.T) {
	type file struct {
		snapshot uint64
		path     string
		size     int64
	}
	for name, c := range map[string]struct {
		files []file
		want  string
	}{
		"the heaviest first":             {[]file{{1, "notes", 5}, {2, "video", 200}, {3, "data", 900}}, "data@3 video@2"},
		"not what lay beside it":         {[]file{{1, "data/notes", 5}, {1, "data/all", 900}}, "data/all@1"},
		"nor a small edition of it":      {[]file{{1, "notes", 5}, {2, "notes", 900}}, "notes@2"},
		"small files that are many":      {[]file{{1, "a/notes", 60}, {1, "a/data/1", 50}, {1, "a/data/2", 50}, {1, "a/data/3", 50}}, "a/data/1@1 a/data/2@1 a/data/3@1"},
		"the oldest of equal editions":   {[]file{{1, "a", 100}, {2, "b", 100}, {3, "a", 100}, {4, "b", 100}}, "a@1 b@2 a@3 b@4"},
		"one deletion before the next":   {[]file{{1, "a/1", 300}, {1, "a/2", 300}, {2, "b/1", 350}, {2, "b/2", 350}}, "b/1@2 b/2@2 a/1@1 a/2@1"},
		"small deletions do not pile up": {[]file{{1, "a/1", 60}, {2, "a/2", 60}, {3, "a/3", 60}}, ""},
	} {
		var v Inventory
		for _, f := range c.files {
			v.deleted(f.snapshot, f.path, f.size)
		}
		if got := names(Bulky(v.Versions(), 100)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestChooseTakesOnlyWhatFreesRoom(t *testing.T) {
	var v Inventory
	v.overwritten("twin", 0)
	v.overwritten("single", 1000)
	v.overwritten("other twin", 0)
	all := v.Versions()
	for _, c := range []struct {
		candidates  []*Version
		bytes, want int64
		names       string
	}{
		{all, 0, 0, ""},
		{all, 1, 1000, "single@0"},
		{all[:2], math.MaxInt64, 1000, "single@0"},
		{all, 1001, 2000, "other twin@0 single@0 twin@0"},
	} {
		if chosen, freed := v.Choose(c.candidates, c.bytes); names(chosen) != c.names || freed != c.want {
			t.Errorf("for %d bytes: %q free %d", c.bytes, names(chosen), freed)
		}
	}
}
