package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"parallax/internal/fspath"
)

func TestBindsKeepWhatIsWritableOrCovered(t *testing.T) {
	got := bindsFor([]grant{
		{"/usr", true, read}, {"/dev/null", false, device}, {"/tmp/listed", true, list},
		{"/work/app", true, own}, {"/work", true, read}, {"/work/.git", true, write},
		{"/tmp/notes", true, read}, {"/tmp/notes/today", false, read}, {"/tmp/notes/out", true, write},
		{"/cache", true, write}, {"/cache/inner", true, own},
	}, []cover{{Path: "/tmp"}}, "/work", "")
	want := []bind{{"/cache", true, true, ""}, {"/tmp/notes", true, false, ""}, {"/tmp/notes/out", true, true, ""}, {"/work", true, true, ""}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheWayToABindIsNotPrivate(t *testing.T) {
	v := &view{Covers: []cover{{Path: "/tmp"}, {Path: "/run", Closed: true}}, Binds: []bind{{Path: "/tmp/a/project"}}}
	for path, want := range map[string]bool{"/tmp": true, "/tmp/b/c": true, "/tmp/ab": true, "/tmp/a/beside": false, "/run/x": false, "/srv": false} {
		if v.isPrivate(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestSSHIncludesAreFollowedOnce(t *testing.T) {
	dir := fspath.Resolve(t.TempDir())
	for name, text := range map[string]string{
		"config": "# Include " + dir + "/off\n  INCLUDE " + dir + "/*.conf\r\n", "off": "",
		"a.conf": `Include "` + dir + `/policy"`, "policy": "Include " + dir + "/a.conf",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := sshIncludes(dir+"/config", map[string][]byte{}); len(got) != 2 || got[dir+"/a.conf"] == nil || got[dir+"/policy"] == nil {
		t.Errorf("got %q", got)
	}
}
