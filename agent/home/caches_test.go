package home

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	gocache "github.com/rogpeppe/go-internal/cache"
)

// fill gives a folder of the user's that many names. Hard links are quick to make.
func (m machine) fill(name string, count int) {
	dir := filepath.Join(m.users, name)
	m.write(dir+"/0", "")
	for i := 1; i < count; i++ {
		m.check(os.Link(dir+"/0", dir+"/"+strconv.Itoa(i)))
	}
}

func TestSeedingFollowsTheUsersCache(t *testing.T) {
	m := newMachine(t)
	const at = "go/pkg/mod/cache/download/"
	users := filepath.Join(m.users, at)
	for _, name := range []string{"a/@v/list", "a/@v/v1.zip", "a/@v/v1.lock", "b/@v/v1.zip"} {
		m.write(users+"/"+name, "users")
	}
	time.Sleep(2 * clockSlack) // so that the later starts find most folders settled
	m.run(m.session())
	m.has(map[string]string{at + "a/@v/list": "users", at + "a/@v/v1.zip": "link", at + "a/@v/v1.lock": "missing"})

	m.write(m.private+"/"+at+"a/@v/v2.zip", "own")
	m.write(users+"/a/@v/v2.zip", "users")
	m.write(users+"/a/@v/v3.zip", "users")
	m.write(users+"/a/@v/list", "newer")
	m.check(os.RemoveAll(users+"/b"), os.Chtimes(users+"/a/@v/list", time.Time{}, time.Now().Add(time.Minute)))
	m.run(m.session())
	m.has(map[string]string{at + "a/@v/list": "newer", at + "a/@v/v2.zip": "own", at + "a/@v/v3.zip": "link", at + "b": "missing"})

	m.check(os.RemoveAll(m.private + "/go/pkg/mod"))
	m.run(m.session())
	m.has(map[string]string{at + "a/@v/v1.zip": "link"})

	m.check(os.RemoveAll(m.users + "/go"))
	m.run(m.session())
	m.has(map[string]string{at + "a/@v/v1.zip": "missing"})
}

func TestASeedingHoldsUntilAWatchedFolderChanges(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/tmp/x", "")
	later, earlier := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	for s, want := range map[seeding]bool{
		{Source: m.users, Watched: ".\x00./tmp", Since: later}:   true,
		{Source: m.users, Watched: ".\x00./tmp", Since: earlier}: false,
		{Source: m.users, Watched: ".\x00./gone", Since: later}:  false,
		{Source: m.users, Watched: "../project", Since: later}:   false,
	} {
		if s.holds() != want {
			t.Errorf("%+v holds: %v", s, !want)
		}
	}
}

func TestALargeCacheIsSeededOnlyForAProjectThatNeedsIt(t *testing.T) {
	m := newMachine(t)
	const entry = ".npm/_cacache/content-v2/7"
	m.fill(filepath.Dir(entry), smallCache)
	s := m.session()
	m.run(s)
	m.has(map[string]string{entry: "missing"})
	locked := ".npm/_cacache/content-v2/sha512/00/00/" + strings.Repeat("0", 124)
	m.write(m.users+"/"+locked, "")
	m.write(m.project+"/package-lock.json", `"integrity": "sha512-`+strings.Repeat("A", 86)+`=="`)
	m.run(s)
	m.has(map[string]string{entry: "missing", locked: "link"})
	m.write(m.project+"/web/package.json", "")
	s.Offline = true
	m.run(s)
	m.has(map[string]string{entry: "link"})
}

func TestTreesAreWholeAndOfflineAllAreThere(t *testing.T) {
	m := newMachine(t)
	defer func(usual int) { treeEntries = usual }(treeEntries)
	treeEntries = 10
	const at = ".cache/uv/archive-v0/"
	m.write(m.project+"/pyproject.toml", "")
	m.write(m.users+"/"+at+"old/package/file", "")
	m.check(os.Chtimes(m.users+"/"+at+"old", time.Time{}, time.Now().Add(-time.Hour)))
	m.fill(at+"new", treeEntries)
	s := m.session()
	m.run(s)
	m.has(map[string]string{at + "new": "folder", at + "new/" + strconv.Itoa(treeEntries-1): "link", at + "old": "missing"})
	s.Offline = true
	m.run(s)
	m.has(map[string]string{at + "old/package/file": "link"})
	m.check(os.RemoveAll(m.users + "/" + at + "old"))
	m.run(s)
	m.has(map[string]string{at + "old": "missing"})
}

func TestSeedingCopiesNothingFromBeyondTheGrants(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/.ssh/key", "dummy")
	m.write(m.users+"/go/pkg/sumdb/latest", "")
	m.write(m.users+"/.cargo/git/CACHEDIR.TAG", "")
	m.check(os.Symlink(m.users+"/.ssh", m.users+"/.cargo/git/db"), os.Symlink("../../../.ssh/key", m.users+"/go/pkg/sumdb/key"))
	m.run(m.session())
	m.has(map[string]string{".cargo/git/db/key": "missing", "go/pkg/sumdb/key": "link"})
}

func TestSeedingWritesNothingThroughALinkInTheHome(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/.cargo/registry/index/file", "")
	m.check(os.MkdirAll(m.private+"/.cargo/registry", 0o755), os.Symlink(m.project, m.private+"/.cargo/registry/index"))
	m.run(m.session())
	if exists(m.project + "/file") {
		t.Error("it has left the home")
	}
}

func TestTheUsersOwnBuildsAreCopiedForMavenToOverwrite(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{"app/maven-metadata-local.xml", "app/1/app.jar", "dep/1/dep.jar"} {
		m.write(m.users+"/.m2/repository/"+name, "copy")
	}
	m.run(m.session())
	m.has(map[string]string{".m2/repository/app/1/app.jar": "copy", ".m2/repository/dep/1/dep.jar": "link"})
}

func TestACacheThatIsOpenedForWritingIsTheUsersOwn(t *testing.T) {
	m := newMachine(t)
	m.write(m.users+"/.cache/pip/x", "")
	m.run(m.session())
	m.run(m.session(Grant{Path: m.users + "/.cache/pip", Writable: true}))
	m.has(map[string]string{".cache/pip": "link"})
	m.run(m.session())
	m.has(map[string]string{".cache/pip": "folder", ".cache/pip/x": "link"})
}

func TestGoReadsBothBuildCachesAndWritesItsOwn(t *testing.T) {
	m := newMachine(t)
	t.Setenv("GOCACHE", m.private)
	users, err := gocache.Open(m.users)
	theirs, ours := gocache.ActionID{1}, gocache.ActionID{2}
	m.check(err, users.PutBytes(theirs, []byte("users")))
	var in, out bytes.Buffer
	for _, message := range []any{
		goRequest{ID: 1, Command: "get", ActionID: theirs[:]}, goRequest{ID: 2, Command: "get", ActionID: ours[:]},
		goRequest{ID: 3, Command: "put", ActionID: ours[:], BodySize: 3}, []byte("own"), goRequest{ID: 4, Command: "get", ActionID: ours[:]},
	} {
		m.check(json.NewEncoder(&in).Encode(message))
	}
	m.check(ServeGoCache(m.users, &in, &out))
	responses := json.NewDecoder(&out)
	for id, want := range []string{"", "users", "", "own", "own"} {
		var r goResponse
		m.check(responses.Decode(&r))
		if text, _ := os.ReadFile(r.DiskPath); r.ID != int64(id) || r.Err != "" || r.Miss != (id == 2) || string(text) != want {
			t.Errorf("response %d is %+v, with %q", id, r, text)
		}
	}
	if _, err := users.Get(ours); err == nil {
		t.Error("the user's cache has the session's entry")
	}
}

func TestADatabaseIsReplacedWithItsLogWhenNoSessionUsesIt(t *testing.T) {
	m := newMachine(t)
	const db = ".local/share/pnpm/store/v11/index.db"
	t.Setenv("pnpm_config_store_dir", m.users+"/.local/share/pnpm/store")
	m.write(m.users+"/"+db, "1")
	first := m.start(m.session())
	m.write(m.private+"/"+db+"-shm", "own")
	m.write(m.users+"/"+db+"-wal", "2")
	m.run(m.session())
	m.has(map[string]string{db: "1", db + "-wal": "missing", db + "-shm": "own"})
	m.check(first.Close())
	m.run(m.session())
	m.has(map[string]string{db: "1", db + "-wal": "2", db + "-shm": "missing"})
}
