package complaint

import (
	"slices"
	"strings"
	"testing"
)

var messages = []struct {
	text  string
	cause Cause
	path  string
}{
	{"cat: /srv/a: Permission denied", Denied, "/srv/a"},
	{"cat: notes: Permission denied", Denied, "notes"},
	{"ls: cannot open directory '../a b': Permission denied", Denied, "../a b"},
	{"mkdir: cannot create directory ‘../é’: Read-only file system", ReadOnly, "../é"},
	{"touch: cannot touch '/tmp/a/b': No such file or directory", MissingFolder, "/tmp/a/b"},
	{"sh: 1: cannot create ../x: Read-only file system", ReadOnly, "../x"},
	{"PermissionError: [Errno 13] Permission denied: '/srv/a'", Denied, "/srv/a"},
	{"Error: EROFS: read-only file system, open '/srv/a'", ReadOnly, "/srv/a"},
	{"main.go:3: open /srv/a: no such file or directory", Missing, "/srv/a"},
	{"java.io.FileNotFoundException: /srv/a (Permission denied)", Denied, "/srv/a"},
	{"java.nio.file.AccessDeniedException: /srv/a", Denied, "/srv/a"},
	{"\x1b[31merror\x1b[0m: \x1b[1m/srv/a\x1b[0m: Permission denied (os error 13)", Denied, "/srv/a"},
}

func TestFindKnowsTheUsualMessages(t *testing.T) {
	for _, m := range messages {
		found := Find("compiling /srv/other\n" + m.text + "\r\ndone")
		if len(found) != 1 || found[0].Cause != m.cause || found[0].Paths[0] != m.path {
			t.Errorf("%q: %+v", m.text, found)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, m := range messages {
		f.Add(m.text)
	}
	f.Add("\xff\xff\xff\xff erofs")
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range Find(text) {
			if len(c.Paths) > maxPaths || slices.Contains(c.Paths, "") || strings.Contains(strings.Join(c.Paths, ""), "\n") {
				t.Errorf("%+v", c)
			}
		}
	})
}
