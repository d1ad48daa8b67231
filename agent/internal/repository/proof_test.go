package repository

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallax/agent/internal/unconfined"
	"parallax/internal/fspath"
)

// A project is a repository in which the test acts as the user, and as sessions.
type project struct {
	*testing.T
	top, ledgers string
}

const guardedFile = ".claude/settings.json"

// newProject has three versions of guardedFile on main, and the shell function "save TEXT" commits another.
func newProject(t *testing.T, options string) project {
	p := project{t, fspath.Resolve(t.TempDir()), t.TempDir()}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	p.sh("git init -qb main " + options + `; git config user.name A; git config user.email a@example.invalid; git config maintenance.auto false
		mkdir .claude; save one; save two; save three`)
	return p
}

func (p project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) sh(script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-euc", "save() { echo $1 >"+guardedFile+"; git add .; git commit -qm $1; }\n"+script)
	cmd.Dir = p.top
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (p project) id(revision string) string {
	return strings.TrimSpace(p.sh("git rev-parse " + revision))
}

func (p project) session(work func(r *Repository)) {
	p.Helper()
	r := Open(p.Context(), unconfined.New(nil), p.top, p.ledgers, Paths{filepath.Clean, filepath.Clean})
	p.check(r.Begin(p.Context(), false))
	work(r)
	p.check(r.End(p.Context(), true))
}

// knows wants just these of the versions to count as the user's.
func (p project) knows(r *Repository, want string) {
	p.Helper()
	var got []string
	for _, text := range strings.Fields("one two three mine also later") {
		known, err := r.Known(p.Context(), guardedFile, strings.TrimSpace(p.sh("echo "+text+" | git hash-object --stdin")))
		if p.check(err); known {
			got = append(got, text)
		}
	}
	if strings.Join(got, " ") != want {
		p.Errorf("the user's versions are %q, want %q", got, want)
	}
}

// forge stores other bytes under the name of a loose object.
func (p project) forge(id, kind, data string) (restore func()) {
	path := filepath.Join(p.top, ".git/objects", id[:2], id[2:])
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	fmt.Fprintf(w, "%s %d\x00%s", kind, len(data), data)
	p.check(w.Close())
	aside := filepath.Join(p.TempDir(), "object")
	p.check(os.Rename(path, aside))
	p.check(os.WriteFile(path, packed.Bytes(), 0o600))
	return func() { p.check(os.Rename(aside, path)) }
}

func TestTheUsersVersionsAreProved(t *testing.T) {
	for _, options := range []string{"", "--object-format=sha256"} {
		p := newProject(t, options)
		p.session(func(*Repository) {
			p.sh("git tag -am old old main~1; git switch -qc side main~2; save mine; git tag -am new new; git gc -q")
		})
		p.sh("save later; git tag -am kept kept; git switch -q main; git branch -qD side")
		p.session(func(r *Repository) { p.knows(r, "one two three later") })
	}
}

func TestAForgedObjectProvesNothing(t *testing.T) {
	for _, c := range []struct{ kind, suffix string }{{"commit", ""}, {"tree", "^{tree}"}, {"tree", ":.claude"}} {
		p := newProject(t, "")
		p.session(func(r *Repository) {
			p.sh("git switch -qc side main~2; save mine")
			restore := p.forge(p.id("main~1"+c.suffix), c.kind, p.sh("git cat-file "+c.kind+" side"+c.suffix))
			defer restore()
			if known, _ := r.Known(t.Context(), guardedFile, p.id("side:"+guardedFile)); known {
				t.Errorf("%+v: the session's version counts as the user's", c)
			}
		})
	}
}

func TestCommitsThatASessionHidesAtItsEndAreNotTheUsers(t *testing.T) {
	for name, hide := range map[string]func(project) (restore func()){
		"as ancestors of the user's": func(p project) func() {
			return p.forge(p.id("main~1"), "commit", strings.Replace(p.sh("git cat-file commit main~1"), p.id("main~2"), p.id("side"), 1))
		},
		"behind a shallow commit": func(p project) func() {
			p.sh("git rev-parse side >.git/shallow")
			return func() { p.sh("rm .git/shallow") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "")
			var restore func()
			p.session(func(*Repository) {
				p.sh("git switch -qc side main~2; save mine; save also")
				restore = hide(p)
			})
			p.session(func(r *Repository) {
				restore()
				p.knows(r, "one two three")
			})
		})
	}
}

func FuzzObject(f *testing.F) {
	f.Add("tree", []byte("100644 a\x0001234567890123456789"))
	f.Add("commit", []byte("tree 1\nparent 2\ncommitter A <a> 5 +0000\n\nparent 3"))
	f.Fuzz(func(t *testing.T, kind string, data []byte) {
		o := object{kind, data}
		if id := o.entry("a", 20); id != "" && !isID(id) {
			t.Errorf("the entry is %q", id)
		}
		when := o.time()
		for _, link := range o.links() {
			if !bytes.Contains(data, []byte(link)) {
				t.Errorf("at %d, it links to %q", when, link)
			}
		}
	})
}
