package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// filesIn lists those below a folder, without the names of the folders in which work is kept.
func filesIn(t *testing.T, dir string) (names []string) {
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if top, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(top, keptPrefix) {
				name = "kept/" + rest
			}
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestWorkInATemporaryFolderIsKept(t *testing.T) {
	left := map[string][]string{
		"tmp-shared": {"clone/.git/HEAD", "folder/notes", "log", "made/worktree/.git"},
		"tmp":        {"log", "test/.git/HEAD", "worktree/.git"},
	}
	for _, c := range []struct{ workspace, folder, kept string }{
		{"/tmp/app", "tmp-shared", "kept/clone/.git/HEAD kept/folder/notes kept/log kept/made/worktree/.git"},
		{"/var/tmp/app", "tmp-shared", "kept/clone/.git/HEAD kept/made/worktree/.git"},
		{"/tmp/app", "tmp", "kept/worktree/.git"},
		{"", "tmp-shared", ""}, // off the record
	} {
		parent, told := t.TempDir(), ""
		s, err := scratchIn(parent, c.workspace)
		files := fstest.MapFS{"app/mount-point": {}}
		for _, name := range left[c.folder] {
			files[name] = &fstest.MapFile{Data: []byte("x")}
		}
		check(t, err, os.CopyFS(s.inScratch(c.folder), files), os.Symlink(parent, s.inScratch(c.folder+"/link")))
		check(t, s.end(func(text string) { told = text }))
		if got := strings.Join(filesIn(t, parent), " "); got != c.kept || strings.Contains(told, filepath.Join(parent, keptPrefix)) != (c.kept != "") {
			t.Errorf("%+v: it kept %q, and said %q", c, got, told)
		}
	}
}

func TestASweepTakesOnlyWhatAKilledSessionHadInTmp(t *testing.T) {
	dir := t.TempDir()
	tmp, err := newSharedTmp(new(plan), dir, "/srv/app")
	check(t, err)
	for _, name := range []string{"left", "moved", "replaced", "saved"} {
		check(t, tmp.take(&tmp.files, 0, dir+"/"+name))
	}
	check(t, tmp.take(&tmp.dirs, 0, dir+"/worktree"), os.WriteFile(dir+"/worktree/.git", nil, 0o600))
	check(t, tmp.rename(new(fileCall), dir+"/moved", dir+"/renamed"), tmp.rename(new(fileCall), dir+"/renamed", dir+"/left"))
	check(t, tmp.spares.lock.Close())

	check(t, os.Rename(dir+"/saved", dir+"/mine"), os.Remove(dir+"/replaced"), os.WriteFile(dir+"/replaced", nil, 0o600))
	check(t, sweepIn(dir, func(string) {}))
	if diff := cmp.Diff([]string{"mine", "kept/worktree/.git", "replaced"}, filesIn(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestASweepFollowsNoLinkOutOfItsFolder(t *testing.T) {
	place, users := t.TempDir(), t.TempDir()
	s, err := scratchIn(place, "/tmp/app")
	check(t, err, s.lock.Close(), os.WriteFile(users+"/notes", []byte("x"), 0o600), os.WriteFile(place+"/planted", nil, 0o600), os.Chmod(users, 0o755))
	check(t, os.Symlink(users, s.inScratch(ownFolders["/tmp"])), os.Mkdir(s.claims(), 0o700), os.Symlink(identity(unix.AT_FDCWD, place+"/planted"), s.claims()+"/planted"))
	if err := sweepIn(place, func(text string) { t.Error(text) }); err == nil {
		t.Error("the claim was not reported")
	}
	info, err := os.Stat(users)
	check(t, err)
	if got := strings.Join(filesIn(t, users), " "); got != "notes" || info.Mode().Perm() != 0o755 || fspath.Exists(s.path) {
		t.Errorf("the user's folder has the mode %v and holds %q, and the place holds %q", info.Mode(), got, filesIn(t, place))
	}
}
