package gitmerge

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// folder is a directory of objects on the disk.
type folder string

func (f folder) Has(name string) bool {
	_, err := os.Stat(filepath.Join(string(f), name))
	return err == nil
}

func (f folder) List(dir string) (bases []string) {
	entries, _ := os.ReadDir(filepath.Join(string(f), dir))
	for _, e := range entries {
		bases = append(bases, e.Name())
	}
	return bases
}

func (f folder) Open(name string) (*io.SectionReader, error) {
	data, err := os.ReadFile(filepath.Join(string(f), name))
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func sh(t *testing.T, dir, script string) []string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Fields(string(output))
}

func TestTreesMergeAsInGit(t *testing.T) {
	const edit = "sed -i s/^1$/one/ d/f"
	for name, c := range map[string]struct {
		ours, theirs string
		clashes      bool
		idSize       int
	}{
		"lines and a mode":         {ours: edit + "; chmod +x d/f", theirs: "sed -i s/^90$/x/ d/f; echo > d.x; echo > d0", idSize: 32},
		"a folder that is emptied": {ours: "rm d/f", theirs: "rm d/g"},
		"a folder that goes":       {ours: "rm -r d", theirs: "echo > d/new"},
		"a folder for a file":      {ours: "rm top; mkdir top; echo 1 > top/a", theirs: "rm top; mkdir top; echo 2 > top/b"},
		"the same line":            {ours: edit, theirs: "sed -i s/^1$/uno/ d/f", clashes: true},
		"changed and deleted":      {ours: edit, theirs: "rm -r d", clashes: true},
		"a file for a folder":      {ours: edit, theirs: "rm -r d; echo > d", clashes: true},
		"changed, and a folder":    {ours: "echo 2 >> top", theirs: "rm top; mkdir top; echo 2 > top/b", clashes: true},
		"made twice":               {ours: "echo 1 > new", theirs: "echo 2 > new", clashes: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, hash, idSize := t.TempDir(), "sha1", 20
			if c.idSize != 0 {
				hash, idSize = "sha256", c.idSize
			}
			ids := sh(t, dir, "git init -q -b main --object-format="+hash+`; commit() { git add -A; git commit -qm $1; git rev-parse HEAD; }
				mkdir d; seq 100 > d/f; echo g > d/g; echo top > top; commit base; git branch side
				`+c.ours+"; commit ours; git switch -q side; "+c.theirs+"; commit theirs; git repack -qad")
			g := gitgraph.New(gitgraph.NewStore(folder(dir+"/.git/objects"), idSize))
			if g.Fork(ids[1], ids[2]) != ids[0] || !g.Reaches(ids[1], ids[0]) || g.Reaches(ids[0], ids[1]) || g.Reaches(ids[1], ids[2]) {
				t.Error("the commits are not seen to part at the first")
			}
			sides := make([]gitgraph.Leaf, len(ids))
			for i, id := range ids {
				sides[i], _ = g.Top(id)
			}
			leaves, err := mergeTrees(g, sides, 0)
			if (err != nil) != c.clashes {
				t.Fatalf("the merge gives %v", err)
			} else if c.clashes {
				return
			}
			if got, want := g.MakeTree(leaves).ID, sh(t, dir, "git merge -qm merge main >/dev/null; git rev-parse HEAD^{tree}")[0]; got != want {
				t.Errorf("the tree is %s, and that of git %s", got, want)
			}
		})
	}
}

func TestANewRepositoryKeepsOnlyPlainSettings(t *testing.T) {
	config, _ := gitdir.ParseConfig([]byte(`[core] bare = false
		hooksPath = x
		worktree = ../../../sub
		worktree = ../../../../out
		worktree = ../../hooks
		[user] name = "A \"B\" \\" ; comment
		email = "a\n[alias]"
		[remote "a.b"] url = ssh://[::1]/x
		url = ext::sh
		uploadpack = x
		[include] path = x`))
	m := &merge{Result: Result{Module: "modules/sub"}, path: ".git/modules/sub"}
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/config", config.Only(m.isPlainSetting), 0o600); err != nil {
		t.Fatal(err)
	}
	const want = `core.bare=false core.worktree=../../../sub user.name=A "B" \ remote.a.b.url=ssh://[::1]/x`
	if got := strings.Join(sh(t, dir, "git config -f config -l"), " "); got != want {
		t.Errorf("git reads %s", got)
	}
}

func TestTheUsersIdentityIsFound(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	sh(t, home, `mkdir -p .config/git; printf '[user]\nname = Old\nemail = a@b\n' > .config/git/config; printf '\357\273\277[User]\r\nName = "A B"\r\n' > .gitconfig`)
	if who := signature(userSettings()); who != "A B <a@b>" {
		t.Errorf("the settings give %q", who)
	}
	if who := lastSigner(gitdir.Log{{Signed: "C D <c@d> 1 +0000"}, gitdir.NewMove("", "1", "")}); who != "C D <c@d>" {
		t.Errorf("the log gives %q", who)
	}
}

func TestARefInANextStepIsOneWord(t *testing.T) {
	for _, name := range []string{"a/b", "a;b", "$(a)'b", "a`b`&"} {
		if got := sh(t, t.TempDir(), "printf %s "+word(gitdir.Branches+name)); got[0] != name {
			t.Errorf("%q becomes %q", name, got)
		}
	}
}
