package seglog

import (
	"os"
	"path/filepath"
	"testing"

	"parallax/cow/internal/spans"
)

func TestMissingNamesOnlyWhatOthersTook(t *testing.T) {
	middle, last := fileName(4), fileName(8)
	for name, c := range map[string]struct {
		damage func(dir string) error
		want   string
	}{
		"nothing":  {func(string) error { return nil }, ""},
		"removed":  {func(dir string) error { return os.Remove(filepath.Join(dir, middle)) }, middle},
		"cut":      {func(dir string) error { return os.Truncate(filepath.Join(dir, last), 1) }, last},
		"replaced": {func(dir string) error { return os.Rename(filepath.Join(dir, "copy"), filepath.Join(dir, last)) }, last},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir := t.TempDir()
			must(os.WriteFile(filepath.Join(dir, "copy"), []byte("data"), 0o600))
			root, err := os.OpenRoot(dir)
			must(err)
			l, err := Open(root, 4)
			must(err)
			defer l.Close()
			for range 3 {
				_, err := l.Append([]byte("data"))
				must(err)
			}
			must(l.Erase(spans.Span{End: 4}))
			must(c.damage(dir))
			if got := l.Missing(); got != c.want {
				t.Errorf("%q is missing, want %q", got, c.want)
			}
		})
	}
}
