package home

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A machine is a user's home, a project and its private home, in a scratch folder.
type machine struct {
	testing.TB
	users, project, private string
}

func newMachine(t testing.TB) machine {
	top, err := filepath.EvalSymlinks(t.TempDir())
	m := machine{t, top + "/user", top + "/project", top + "/private"}
	m.check(err, os.Mkdir(m.users, 0o755), os.Mkdir(m.project, 0o755))
	t.Setenv("HOME", m.users)
	for _, p := range places {
		for variable := range strings.FieldsSeq(p.variables) {
			t.Setenv(variable, "")
		}
	}
	return m
}

func (m machine) check(errs ...error) {
	m.Helper()
	for _, err := range errs {
		if err != nil {
			m.Fatal(err)
		}
	}
}

func (m machine) write(path, text string) {
	m.Helper()
	m.check(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// session may read the user's caches.
func (m machine) session(grants ...Grant) *Session {
	s := &Session{User: CurrentUser(func(string) bool { return false }), Project: m.project, Command: "sh", Grants: grants}
	caches, _ := s.User.Caches()
	for _, path := range caches {
		if isDir(path) {
			s.Grants = append(s.Grants, Grant{Path: path})
		}
	}
	return s
}

// start begins a session, which lasts until its home is closed.
func (m machine) start(s *Session) *Home {
	m.Helper()
	h, err := Open(m.private)
	m.check(err)
	h.Enter()
	m.check(h.Furnish(s))
	return h
}

func (m machine) run(s *Session) {
	m.Helper()
	m.check(m.start(s).Close())
}

// has compares names in the private home with "link", "folder", "missing" or the text of a file.
func (m machine) has(want map[string]string) {
	m.Helper()
	for name, want := range want {
		path, got := filepath.Join(m.private, name), "missing"
		switch info, err := os.Lstat(path); {
		case err != nil:
		case isLink(info):
			if got = "link"; !exists(path) {
				got = "dangling"
			}
		case info.IsDir():
			got = "folder"
		default:
			text, _ := os.ReadFile(path)
			got = string(text)
		}
		if got != want {
			m.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestPutAndLinkFollowNothingThatASessionPlanted(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/dir/file", "intact")
	h, err := Open(m.private)
	m.check(err, os.Symlink(m.users+"/dir", m.private+"/a"), os.Symlink(m.users+"/dir/file", m.private+"/b"), syscall.Mkfifo(m.private+"/c", 0o600))
	defer h.Close()
	m.write(m.private+"/d/work", "the session's")
	m.check(h.Put("a/file", []byte("1")), h.Put("b", []byte("2")), h.Put("c", []byte("3")), h.Link("d", m.users+"/dir"))
	m.has(map[string]string{"a": "folder", "a/file": "1", "b": "2", "c": "3", "d": "link", "d/file": "intact"})
	if aside, _ := filepath.Glob(m.private + "/d.aside-*/work"); len(aside) != 1 {
		t.Errorf("the session's work is at %q", aside)
	}
	if h.Put("../user/dir/file", nil) == nil {
		t.Error("Put left the home")
	}
}

func TestWhatWasShownGoesOnceNoSessionNeedsIt(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/notes/a", "")
	m.write(m.users+"/notes/b", "")
	first := m.start(m.session(Grant{Path: m.users + "/notes"}))
	narrow := m.session(Grant{Path: m.users + "/notes/a"})
	m.run(narrow)
	m.has(map[string]string{"notes": "link"})
	m.check(first.Close())
	m.run(narrow)
	m.has(map[string]string{"notes": "folder", "notes/a": "link", "notes/b": "missing"})
	m.run(m.session())
	m.has(map[string]string{"notes/a": "missing"})
}

func TestAFolderThatBothHomesHave(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/out/users", "")
	m.write(m.private+"/out/own", "kept")
	m.run(m.session(Grant{Path: m.users + "/out"}))
	m.has(map[string]string{"out/users": "link", "out/own": "kept"})
	m.run(m.session(Grant{Path: m.users + "/out", Writable: true}))
	m.has(map[string]string{"out": "link"})
}

func TestAWideGrantLeavesToolsTheirWorkFolders(t *testing.T) {
	m := newMachine(t)
	for _, name := range strings.Fields(".cache/novel/x .cache/named/x .cargo/.package-cache .cargo/env .npm/_logs/x notes") {
		m.write(m.users+"/"+name, "")
	}
	m.run(m.session(Grant{Path: m.users, Named: true}, Grant{Path: m.users + "/.cargo/env"}, Grant{Path: m.users + "/.cache/named", Named: true}))
	m.has(map[string]string{
		"notes": "link", ".cache/named": "link", ".cargo/env": "link", ".cache/novel": "missing", ".cargo/.package-cache": "missing", ".npm/_logs": "missing",
	})
}

func TestVariablesLeadToTheHomeUnlessTheSessionMayWriteThere(t *testing.T) {
	m := newMachine(t)
	t.Setenv("CARGO_HOME", m.users+"/rust")
	t.Setenv("GOCACHE", m.project+"/cache")
	m.write(m.users+"/.config/go/env", "\ufeffGOMODCACHE="+m.users+"/modules\r\n")
	m.write(m.users+"/.m2/settings.xml", "<settings>\n<localRepository>${user.home}/jars</localRepository>\n</settings>")
	m.write(m.users+"/rust/registry/cache/r/a.crate", "")
	m.write(m.users+"/modules/cache/download/m/@v/v1.zip", "")
	m.write(m.users+"/jars/a/1/a.jar", "")
	s := m.session(Grant{Path: m.project, Writable: true})
	h := m.start(s)
	defer h.Close()
	m.has(map[string]string{".cargo/registry/cache/r/a.crate": "link", "go/pkg/mod/cache/download/m/@v/v1.zip": "link", ".m2/repository/a/1/a.jar": "link"})
	for _, want := range []string{"CARGO_HOME=" + m.private + "/.cargo", "GOMODCACHE=" + m.private + "/go/pkg/mod", "GOCACHE=" + m.project + "/cache"} {
		if env := h.Environment(s); !slices.Contains(env, want) {
			t.Errorf("want %s in %q", want, env)
		}
	}
	if got := CurrentUser(func(string) bool { return true }).Path("go/pkg/mod"); got != m.users+"/go/pkg/mod" {
		t.Errorf("a file that a session could write has moved the cache to %s", got)
	}
}

func TestSessionsThatStartAtOnce(t *testing.T) {
	m := newMachine(t)
	m.fill(".npm/_cacache/content-v2", 50)
	m.write(m.users+"/notes/a", "")
	s := m.session(Grant{Path: m.users + "/notes/a"})
	var all sync.WaitGroup
	for range 4 {
		h, err := Open(m.private)
		m.check(err)
		defer h.Close()
		all.Go(func() { // without Enter, as when an earlier session still runs
			if err := h.Furnish(s); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	m.has(map[string]string{".npm/_cacache/content-v2/49": "link", "notes/a": "link"})
	m.check(filepath.WalkDir(m.private, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, ".parallax-") || strings.Contains(path, ".aside-") {
			t.Errorf("%s was left", path)
		}
		return err
	}))
}

func FuzzSetting(f *testing.F) {
	f.Add("a=b\ncache = \"/x\" # why\n<cache>/y</cache>")
	f.Fuzz(func(t *testing.T, text string) {
		if got := setting(text, "cache"); !strings.Contains(text, got) || strings.Contains(got, "\n") {
			t.Errorf("%q has no value %q", text, got)
		}
		if got := setting(text+"\nCache: '/last'", "cache"); got != "/last" {
			t.Errorf("after %q, the last line gave %q", text, got)
		}
	})
}
