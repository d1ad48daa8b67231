package journal

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

// FuzzFile puts any bytes in the place of a stretch of a journal. Both ways of reading must
// agree, make up no record, and find what is appended once the tail is mended.
func FuzzFile(f *testing.F) {
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(40), uint16(1), []byte{0xff})
	f.Add(uint16(100), uint16(math.MaxUint16), []byte("\xff\xff\xff\x7f\x00\x00\x00\x00\x01"))
	f.Add(uint16(math.MaxUint16), uint16(0), make([]byte, 64))
	f.Fuzz(func(t *testing.T, at, cut uint16, insert []byte) {
		_, file := written(t)
		sound, err := os.ReadFile(file)
		check(t, err)
		from := min(int(at), len(sound))
		check(t, os.WriteFile(file, slices.Replace(sound, from, min(from+int(cut), len(sound)), insert...), 0o600))
		root, err := os.OpenRoot(filepath.Dir(file))
		check(t, err)
		j, err := Open(root)
		check(t, err)
		defer j.Close()

		last := Record{Kind: Forgot, Path: "last"}
		check(t, j.MendTail(0, 0))
		check(t, j.Append(&Record{Kind: last.Kind, Path: last.Path}))
		var forwards []Record
		check(t, j.Scan(0, math.MaxInt64, func(r *Record) error {
			forwards = append(forwards, *r)
			return nil
		}))
		slices.SortFunc(forwards, func(a, b Record) int { return int(a.Pos - b.Pos) }) // loans overtake
		for i := range forwards {
			forwards[i].Pos, forwards[i].Frame = 0, nil
		}
		if backwards := readBack(t, j); !reflect.DeepEqual(forwards, backwards) || !reflect.DeepEqual(forwards[len(forwards)-1], last) {
			t.Fatalf("forwards\n%+v\nbackwards\n%+v", forwards, backwards)
		}
		for _, r := range forwards[:len(forwards)-1] {
			known := func(e Record) bool { e.Voided = r.Voided; return reflect.DeepEqual(e, r) }
			if r.Kind != Damage && !slices.ContainsFunc(examples, known) {
				t.Fatalf("%+v was never written", r)
			}
		}
	})
}
