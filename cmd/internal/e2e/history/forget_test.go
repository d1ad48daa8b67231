package history

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// secret FILE writes the marker, which is in no command line, as those stay in history.
const (
	marker = "SWORDFISH-4711"
	secret = `secret() { { seq 3000; cat "$TMPDIR/marker"; seq 3000; } > "$1"; }
`
)

func withSecrets(t *testing.T, setup string) *harness.Workspace {
	w := harness.New(t)
	w.Check(os.WriteFile(w.Outside("tmp/marker"), []byte(marker), 0o600))
	w.Sh(secret + setup)
	w.Mount()
	return w
}

// hasMarker also looks inside every zstd frame in data.
func hasMarker(w *harness.Workspace, data []byte) bool {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	w.Check(err)
	defer decoder.Close()
	for rest := data; ; rest = rest[1:] {
		i := bytes.Index(rest, []byte("\x28\xb5\x2f\xfd"))
		if i < 0 {
			return bytes.Contains(data, []byte(marker))
		}
		rest = rest[i:]
		w.Check(decoder.Reset(bytes.NewReader(rest)))
		if plain, _ := io.ReadAll(decoder); bytes.Contains(plain, []byte(marker)) { // it fails on what follows the frame
			return true
		}
	}
}

// markerIn lists the files of the unmounted store and of the state folder that have the marker.
func markerIn(w *harness.Workspace) (files []string) {
	for _, top := range []string{w.Path(manifest.Store), w.Outside("state")} {
		w.Check(filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if hasMarker(w, data) {
				files = append(files, path)
			}
			return err
		}))
	}
	return files
}

func TestForgetLeavesNoTraceInTheStore(t *testing.T) {
	for name, c := range map[string]struct {
		forget  string
		scripts []string
	}{
		"overwritten":        {"dir/key", []string{`echo clean > dir/key`, `secret dir/key`, `echo clean > dir/key`}},
		"deleted":            {"dir/key", []string{`rm dir/key`, `secret dir/key`, `exec 3<> dir/key; rm dir/key; seq 5000 >&3`}},
		"by its new name":    {"new", []string{`echo clean > dir/key`, `secret dir/key`, `mv dir/key new`, `echo clean > new`}},
		"by its old name":    {"dir/key", []string{`mv dir/key new`, `echo clean > new`}},
		"saved by rename":    {"new", []string{`secret tmp; mv tmp dir/key`, `echo clean > tmp; mv tmp dir/key`, `mv dir/key new`}},
		"saved by an editor": {"dir/key", []string{`mv dir/key dir/key~; echo clean > dir/key; rm dir/key~`}},
		"through a link":     {"dir/key", []string{`ln dir/key hardlink; rm dir/key`, `echo clean > hardlink`}},
		"in a moved folder":  {"folder/key", []string{`echo clean > tmp; mv tmp dir/key`, `mv dir folder`}},
		"a folder":           {"dir", []string{`mkdir dir/sub; secret dir/sub/a; secret dir/b`, `mv dir/b out; echo clean > dir/key`, `rm -r dir out`}},
	} {
		for _, form := range []string{"plain", "packed"} {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Parallel()
				w := withSecrets(t, `mkdir dir; secret dir/key; seq 3000 | tee edited > deleted`)
				old, mark := w.Read("edited"), w.Mark()
				for _, script := range append(c.scripts, `echo new > edited; rm deleted`) {
					w.Sh(secret + script)
				}
				w.Unmount()
				if form == "packed" && w.Collect().Packed == 0 {
					t.Fatal("nothing was packed")
				}
				if len(markerIn(w)) == 0 {
					t.Fatal("the search does not find the marker")
				}
				w.Mount()
				clean := strings.Fields(w.Sh(`grep -rlx clean . || true`))

				w.Run("forget", c.forget)
				w.Kill()
				w.Unmount()
				if files := markerIn(w); len(files) > 0 {
					t.Errorf("the marker is in %q", files)
				}
				if o := w.Try("rollback", mark.String()); o.Code != 1 || !strings.Contains(o.Stdout, "forgotten") {
					t.Error(o)
				}
				w.Holds("edited", old)
				w.Holds("deleted", old)
				for _, name := range clean {
					w.Holds(name, "clean\n")
				}
				w.ExpectConsistent()
			})
		}
	}
}

func TestARollbackLeavesAForgottenPathAloneAndSaysSo(t *testing.T) {
	w := withSecrets(t, `secret key; secret gone; echo old > other`)
	mark := w.Mark()
	w.Sh(`echo clean > key; rm gone; echo new > other`)
	w.Run("forget", "key")
	w.Run("forget", "gone")
	if audited := w.Audited("forget"); len(audited) != 2 || !strings.Contains(audited[0], `["key"]`) {
		t.Errorf("the audit log has %q", audited)
	}
	for _, args := range [][]string{{"cat", mark.String(), "key"}, {"cat", mark.String(), "gone"}, {"forget", "never"}} {
		if o := w.Try(args...); o.Code != 1 || o.Stdout != "" {
			t.Error(o)
		}
	}

	later := w.Mark()
	w.Sh(`echo later > key`)
	w.RollbackNaming(later, "", "")
	w.Holds("key", "clean\n")

	w.RollbackNaming(mark, "gone key", "")
	w.Holds("key", "clean\n")
	w.Holds("other", "old\n")
	if names := w.Sh(`ls`); names != "key\nother\n" {
		t.Errorf("the project has %q", names)
	}
}

func TestARollbackSaysThatAForgottenFileDoesNotGetALinkBack(t *testing.T) {
	w := harness.MountedWith(t, `echo x > key; ln key link`)
	mark := w.Mark()
	w.Sh(`rm link`)
	w.Run("forget", "key")
	w.RollbackNaming(mark, "key", "")
	if o := w.Try("rollback", mark.String()); o.Code != 1 || !strings.Contains(o.Stdout, "cannot be brought back") {
		t.Error(o)
	}
}

func TestForgetSparesAnotherFileWithTheSameBytes(t *testing.T) {
	w := withSecrets(t, `secret key; secret copy`)
	old, mark := w.Read("copy"), w.Mark()
	w.Sh(`echo clean | tee key copy`)
	w.Collect()

	w.Run("forget", "key")
	w.Collect()
	w.RollbackNaming(mark, "key", "")
	w.Holds("copy", old)
	w.ExpectConsistent()
}
