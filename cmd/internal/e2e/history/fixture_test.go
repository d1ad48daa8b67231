package history

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

var newFixture = flag.String("fixture.new", "", "write testdata/stores/`NAME`.tar.gz and .json, for a new version of the format")

// A fixture is a workspace as some version left it, and what each of its marks stands for.
type fixture struct {
	Snapshots int
	Marks     map[string]manifest.Manifest
}

// portable leaves out the owners, as any user may unpack a fixture.
func portable(m manifest.Manifest) manifest.Manifest {
	m = slices.Clone(m)
	for i := range m {
		m[i].UID, m[i].GID = 0, 0
	}
	return m
}

func TestEveryVersionOfTheStoreOpensWhole(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata/stores", *newFixture))
	}
	archives, _ := filepath.Glob("testdata/stores/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			w := harness.New(t)
			var want fixture
			text, err := os.ReadFile(strings.TrimSuffix(archive, ".tar.gz") + ".json")
			w.Check(err)
			w.Check(json.Unmarshal(text, &want))
			archive, err = filepath.Abs(archive)
			w.Check(err)
			if o := w.Start(w.Dir, "tar", "-xp", "--xattrs", "--no-same-owner", "-f", archive).Wait(); o.Code != 0 {
				t.Fatal(o)
			}
			w.Mount("--adopt")
			if got := len(w.Log(0)); got != want.Snapshots {
				t.Errorf("it has %d snapshots, and had %d", got, want.Snapshots)
			}
			w.Run("check")
			for mark, tree := range want.Marks {
				var report struct{ Problems []harness.Remark }
				dry, o := w.Try("rollback", mark, "--dry-run"), w.Try("rollback", mark, "--json")
				if dry.Code != o.Code {
					t.Errorf("%v\nwas the dry run of %v", dry, o)
				}
				w.Check(json.Unmarshal([]byte(o.Stdout), &report))
				report.Problems = slices.DeleteFunc(report.Problems, func(p harness.Remark) bool { return p.Path == "secret" }) // it was forgotten
				if slices.ContainsFunc(report.Problems, func(p harness.Remark) bool { return os.Geteuid() == 0 || !strings.Contains(p.Reason, "owner") }) {
					t.Error(o)
				}
				w.Same("at the mark "+mark, tree, portable(w.Manifest().Without("secret")))
			}

			before := w.Manifest().Without("secret")
			w.Unmount()
			w.Sh(`rm -rf $(ls | grep -vx secret)`)
			w.Undo()
			w.Same("from the baseline", before.WithoutTimes(), w.Manifest().Without("secret").WithoutTimes())
		})
	}
}

// writeFixture uses every part of the format that a few commands can reach.
func writeFixture(t *testing.T, name string) {
	w := harness.MountedWith(t, "mkdir dir; seq 3000 > dir/long; echo old > text; echo hush > secret; ln text twin; ln -s text link")
	f := fixture{Marks: map[string]manifest.Manifest{}}
	mark := func(name string) {
		w.Run("snapshot", "-m", name)
		f.Marks[name] = portable(w.Manifest().Without("secret"))
	}
	w.Env = append(w.Env, "PARALLAX_SESSION=fixture")
	w.Sh("echo pruned > text")
	w.Sh("echo x > secret")
	mark("first")
	w.Sh("printf edit 1<> dir/long; chmod 600 text; python3 -c 'import os; os.setxattr(\"twin\", \"user.a\", b\"b\")'; mv dir moved; truncate -s 64K sparse")
	mark("packed")
	w.Sh("rm -r moved twin; echo y > secret")
	w.Run("forget", "secret")
	w.Run("gc", "--force", "--max-snapshots", "5")
	w.TryUndo() // which names the secret
	mark("plain")
	w.Sh("sed -i 1d moved/long; ln text again; echo more >> text; printf x 1<> sparse; rm link")
	mark("last")
	w.Unmount()
	w.Sh("echo unmounted > text; rm moved/long; mv sparse moved; ln -s text link; echo new > added")
	w.Mount()
	mark("after a gap")
	f.Snapshots = len(w.Log(0))
	w.Unmount()

	text, err := json.Marshal(f)
	w.Check(err)
	w.Check(os.WriteFile(name+".json", append(text, '\n'), 0o644))
	archive, err := filepath.Abs(name + ".tar.gz")
	w.Check(err)
	if o := w.Start(w.Dir, "tar", "-cz", "--posix", "--sparse", "--xattrs", "--numeric-owner", "-f", archive, ".").Wait(); o.Code != 0 {
		t.Fatal(o)
	}
}
