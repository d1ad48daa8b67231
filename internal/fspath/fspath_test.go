package fspath

import (
	"errors"
	"os"
	"testing"
)

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true}, {"/a/b", "/a", true}, {"/a/b", "/a/", true}, {"/a", "/", true}, {"/", "/", true},
		{"a/b", "a", true}, {"a", ".", true}, {".", ".", true},
		{"/ab", "/a", false}, {"/a", "/a/b", false}, {"a", "/", false}, {"/a", ".", false}, {".", "a", false},
	} {
		if got := Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.path, c.dir, got)
		}
	}
}

func TestSymlinksAreFollowed(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := errors.Join(os.Mkdir(dir+"/real", 0o700), os.Symlink("real", dir+"/link"), os.Symlink("absent", dir+"/broken")); err != nil {
		t.Fatal(err)
	}
	if got := Resolve(dir + "/link/new/file"); got != dir+"/real/new/file" {
		t.Errorf("a new file would be %s", got)
	}
	for name, want := range map[string]bool{"/link": true, "/broken": false, "/link/new": false} {
		if Exists(dir+name) != want {
			t.Errorf("Exists(%s) is not %v", name, want)
		}
	}
}
