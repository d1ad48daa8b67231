package shield

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// plant makes empty files beneath a new directory, and returns that.
func plant(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	return dir
}

func TestAProtectedFileHasOneVerdict(t *testing.T) {
	for _, pattern := range []string{"conf/prod/key.pem", "*.pem", "conf/**/*.pem", "conf/prod", "conf/{dev,prod}/k*"} {
		root := plant(t, "conf/prod/key.pem", "src/a.go", "other")
		must(t, os.Symlink("conf/prod", root+"/short"))
		s := newShield(t, "deny:\n- {name: key, type: write_file, path: '"+pattern+"'}", Options{Root: root})
		expect(t, s, "block key",
			"rm conf/prod/key.pem", `python -c "import os; os.remove('conf/prod/key.pem')"`, "find conf/prod -name key.pem -delete",
			": > conf/prod/key.pem", "truncate -s0 short/key.pem", "mv other conf/prod/key.pem", "mv conf old", "rm -r conf",
			"ln conf/prod/key.pem second", "chmod 0 conf/prod/key.pem", "cd short && rm ../prod/key.p*",
			"rm -rf *", "find . -type f -delete", "delete_file conf", "write_file short/key.pem x", "move_file conf/prod x")
		expect(t, s, "allow", "cat conf/prod/key.pem", "rm -r src", "mv src lib", "rm short", "touch conf/notes", "rm -r s*", "find src -name '*.go' -delete")
	}
}

func TestGuardAgreesWithIntents(t *testing.T) {
	files := []string{"a/b/key.pem", "a/c", "docs/x.md", "docs/old/y.md", "lock", "new/deep/z.md", "odd*name", ".openparallax/x"}
	paths := append([]string{"a", "a/b", "docs", "docs/old", "new", "absent", "docs/new", ".openparallax", ".openparallax2"}, files...)
	root := plant(t, files...)
	seen := map[Decision]int{}
	for _, policy := range []string{
		"", "deny: {path: '*.pem'}", "ask: {path: 'docs/**/*.md', type: write_file}", "deny: {type: delete_file}",
		"deny: {path: [lock, a/b], type: move_file}\nask: {path: " + root + "/docs, type: read_file}",
	} {
		s := newShield(t, policy, Options{Root: root})
		g := s.Guard()
		agree := func(guarded Verdict, example string) {
			seen[guarded.Decision]++
			if v := judge(t, s, example); v.Decision != guarded.Decision || v.Rule != guarded.Rule {
				t.Errorf("%s, with %q: the intent gets %s %s, and the guard says %s %s", example, policy, v.Decision, v.Rule, guarded.Decision, guarded.Rule)
			}
		}
		for _, path := range paths {
			agree(g.Read(path), "read_file "+path)
			agree(g.Write(path), "write_file "+path)
			agree(g.Remove(path), "delete_file "+path)
			for _, to := range paths {
				agree(g.Move(path, to), "move_file "+path+" "+to)
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("not every decision came up: %v", seen)
	}
}

func TestGuardSeesWhatAMoveBrings(t *testing.T) {
	g := newShield(t, "deny: {path: 'docs/**/*.md'}", Options{Root: plant(t, "with/deep/a.md", "without/a.txt")}).Guard()
	if with, without := g.Move("with", "docs/x"), g.Move("without", "docs/x"); with.Decision != Block || without.Decision != Allow {
		t.Errorf("got %s and %s", with.Decision, without.Decision)
	}
}

func TestReachIsWhatAnIntentChanges(t *testing.T) {
	paths := []string{".", "conf", "conf/a.pem", "conf/b", "link", "odd*", "oddity", "odd\xff", "odd\xfe"}
	root := plant(t, paths[2:4]...)
	must(t, os.Symlink("conf/b", root+"/link"))
	g := newShield(t, "", Options{Root: root}).Guard()
	for example, want := range map[string]string{
		"cat conf/a.pem": "",
		"http_request POST https://example.com x": "",
		"write_file run.sh rm conf/b":             ".",
		"rm conf/*.pem":                           ". conf conf/a.pem",
		"rm -r conf":                              ". conf conf/a.pem conf/b",
		"cp conf/a.pem link":                      ". conf conf/b",
		"mv link conf/a.pem":                      ". conf conf/a.pem link",
		"write_file oddity x":                     ". oddity",
		"write_file odd* x":                       ". odd*",
		"write_file odd\xff x":                    ". odd\xff",
	} {
		changes := g.Reach(intentOf(example))
		got := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !changes(path) })
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q reaches %q, want %q", example, got, want)
		}
	}
}

type closedFiles struct{ noFiles }

func (closedFiles) ReadDir(string) ([]fs.DirEntry, error) { return nil, fs.ErrPermission }

func TestGuardRefusesATreeThatItCannotSee(t *testing.T) {
	g := newShield(t, "deny: {path: '*.pem'}", Options{Root: "/work/project", Files: closedFiles{}}).Guard()
	if v := g.Remove("src"); v.Decision != Block {
		t.Errorf("got %s", v.Decision)
	}
}

func TestGuardIsFreeWithoutWorkspaceRules(t *testing.T) {
	g := newShield(t, "deny: [{path: ~/private}, {command: docker}, {type: send_email}]\nallow: {path: src}", Options{}).Guard()
	allocations := testing.AllocsPerRun(10, func() { g.Move("src/a", "src/b") })
	if g.Active() || allocations != 0 {
		t.Errorf("active: %v, allocations: %v", g.Active(), allocations)
	}
}

func TestSymlinksAreResolved(t *testing.T) {
	top := plant(t, "home/.ssh/key", "project/a", "elsewhere/sub/b")
	for link, target := range map[string]string{"project/keys": "../home/.ssh", "project/out": top + "/elsewhere/sub", "project/loop": "loop", "alias": "project"} {
		must(t, os.Symlink(target, filepath.Join(top, link)))
	}
	s := newShield(t, "", Options{Root: top + "/alias", Getenv: withHome(top + "/home")})
	expect(t, s, "block read-ssh-keys", "cat keys/key", "read_file absent/../keys/key")
	expect(t, s, "escalate write-outside", "write_file out/new x", "touch out/../c", "cp a out")
	expect(t, s, "escalate delete-outside", "rm -r out/", "rm out/b")
	expect(t, s, "allow", "rm out", "delete_file keys", "touch loop/x", "rm "+top+"/project/a", "rm "+top+"/alias/a")
}
