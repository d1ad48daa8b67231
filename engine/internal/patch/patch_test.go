package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

const (
	plain      = unix.S_IFREG | 0o644
	executable = unix.S_IFREG | 0o755
	link       = unix.S_IFLNK | 0o777
)

func side(path string, mode uint32, data string) *Side {
	return &Side{Path: path, Mode: mode, Data: []byte(data), Size: int64(len(data))}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormat(t *testing.T) {
	const header = "diff --git a/f b/f\n"
	opaque := &Side{Path: "f", Mode: plain, Size: 1 << 30, Opaque: true}
	for _, c := range []struct {
		name          string
		before, after *Side
		want          string
		stat          Stat
	}{
		{name: "absent"},
		{name: "unchanged", before: side("f", plain, "\x00"), after: side("f", plain, "\x00")},
		{name: "bits that git ignores", before: side("f", plain, "a"), after: side("f", unix.S_IFREG|0o611, "a")},
		{name: "opaque but empty", before: side("f", plain, ""), after: &Side{Path: "f", Mode: plain, Opaque: true}},
		{
			"edited", side("f", plain, "a\n"), side("f", plain, "a\nb"),
			header + "index 7898192..0a207c0 100644\n--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n a\n+b\n\\ No newline at end of file\n", Stat{Added: 1},
		},
		{"new and empty", nil, side("f", plain, ""), header + "new file mode 100644\nindex 0000000..e69de29\n", Stat{}},
		{"mode", side("f", plain, "\x00"), side("f", executable, "\x00"), header + "old mode 100644\nnew mode 100755\n", Stat{}},
		{
			"renamed", side("f", plain, "\x00"), side("é\n", plain, "\x00"),
			`diff --git a/f "b/\303\251\n"` + "\nsimilarity index 100%\nrename from f\n" + `rename to "\303\251\n"` + "\n", Stat{},
		},
		{
			"binary", side("f", plain, "a\n"), side("f", plain, "\x00"),
			header + "index 7898192..f76dd23 100644\nBinary files a/f and b/f differ\n", Stat{Binary: true},
		},
		{"opaque", opaque, opaque, header + "Binary files a/f and b/f differ\n", Stat{Binary: true}},
		{"opaque and deleted", opaque, nil, header + "deleted file mode 100644\nBinary files a/f and /dev/null differ\n", Stat{Binary: true}},
	} {
		var got strings.Builder
		stat, err := Write(&got, c.before, c.after, Context)
		if err != nil || got.String() != c.want || stat != c.stat {
			t.Errorf("%s: got %+v, %v and\n%s\nwant %+v and\n%s", c.name, stat, err, &got, c.stat, c.want)
		}
	}
}

func TestWriteError(t *testing.T) {
	r, w := io.Pipe()
	must(t, r.Close())
	if _, err := Write(w, nil, side("f", plain, "a"), Context); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomChange gives its paths the number id, so that no two changes meet.
func randomChange(r *rand.Rand, id int) (before, after *Side) {
	name := func(suffix string) string {
		odd := func() string {
			c := string([]byte{byte(1 + r.IntN(255))})
			return pick(r, "", "", "", " ", "a b", "é", `"`, `\`, "\t", "\n", " b", strings.Trim(c, "/"))
		}
		return pick(r, "", "", "b/", "a dir/", "x b/") + odd() + fmt.Sprint("(", id, suffix, ")") + odd() + odd()
	}
	line := func() string {
		return pick(r, "", "}", "-- a/x", "++ b/x", "@@ -1 +1 @@", `\ No`, "\xff ", fmt.Sprint(r.IntN(99)), fmt.Sprint(r.Int())) + pick(r, "\n", "\n", "\r\n")
	}
	var old, edited string
	for range pick(r, 0, 1, 5, 60, 600) {
		l := line()
		old += l
		edited += pick(r, l, l, l, l, l, l, l, l, l, l, l, l, "", line(), l+line())
	}
	build := func(path, text string) *Side {
		mode := pick[uint32](r, plain, plain, plain, executable, link)
		if mode == link {
			return side(path, mode, pick(r, "target", "other target", "two\nlines\n"))
		}
		return side(path, mode, pick(r, text, text, strings.TrimSuffix(text, "\n")))
	}
	path := name("")
	before, after = build(path, old), build(pick(r, path, path, name("moved")), pick(r, edited, edited, edited, old, ""))
	switch r.IntN(8) {
	case 0:
		return nil, after
	case 1:
		return before, nil
	}
	return before, after
}

func create(t *testing.T, dir string, s *Side) {
	t.Helper()
	if s == nil {
		return
	}
	path := filepath.Join(dir, s.Path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	if s.isLink() {
		must(t, os.Symlink(string(s.Data), path))
	} else {
		must(t, os.WriteFile(path, s.Data, fs.FileMode(s.Mode&0o777)))
	}
}

// describe returns what git would see of each file under dir.
func describe(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir)
		if !info.Mode().IsRegular() {
			files[name], err = os.Readlink(path)
			return err
		}
		data, err := os.ReadFile(path)
		files[name] = fmt.Sprintf("%v %s", info.Mode()&0o100, data)
		return err
	}))
	return files
}

func gitApply(t *testing.T, dir string, diff []byte, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"apply", "--whitespace=nowarn"}, args...)...)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(diff)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	output, err := cmd.CombinedOutput()
	// Git would also find a hunk whose line numbers are wrong, but says so.
	if err != nil || bytes.Contains(output, []byte("(offset ")) {
		t.Fatalf("git apply %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestGitApplies(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			dir, want := t.TempDir(), t.TempDir()
			var diff bytes.Buffer
			var total Stat
			for id := range 50 {
				before, after := randomChange(r, id)
				create(t, dir, before)
				create(t, want, after)
				stat, err := Write(&diff, before, after, Context)
				must(t, err)
				total.Added, total.Removed = total.Added+stat.Added, total.Removed+stat.Removed
			}
			for line := range strings.Lines(gitApply(t, dir, diff.Bytes(), "--numstat")) {
				var added, removed int
				_, err := fmt.Sscan(line, &added, &removed)
				must(t, err)
				total.Added, total.Removed = total.Added-added, total.Removed-removed
			}
			if total != (Stat{}) {
				t.Errorf("the counts differ from git's by %+v", total)
			}
			gitApply(t, dir, diff.Bytes(), "--verbose")
			if d := cmp.Diff(describe(t, want), describe(t, dir)); d != "" {
				t.Error(d)
			}
		})
	}
}
