package evidence

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"parallax/cow/internal/journal"
)

// Git is the oracle. The judge may keep what git ignores, and must never give up what git does not.
func TestNothingIsRegenerableThatGitDoesNotIgnore(t *testing.T) {
	const file = "web/target/sub/a.c"
	for patterns, plain := range map[string]bool{
		"target": true, "target/": true, "/web/target": true, "**/target": true, "web/*/": true, "t*t\r": true, "web/target/**": true, "web/target/*": true,
		"/target": false, "#target": false, "[!t]arget": false, "target\n!web/target": false, "targets": false,
		"web/target/**\n!web/target/sub\n!*.c": false, "*\n!*/\n!*.c": false, "/*\n!/web": false, "target/\n!*.c": false,
	} {
		dir := t.TempDir()
		git := func(args ...string) error {
			cmd := exec.Command("git", args...)
			cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
			return cmd.Run()
		}
		check(t, git("init", "-q"))
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(file)), 0o755))
		for name, text := range map[string]string{file: "", "web/Cargo.toml": "", ".gitignore": patterns + "\n"} {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		root, err := os.OpenRoot(dir)
		check(t, err)
		files := &Files{Timeline: NewTimeline(), Until: time.Now(), Workspace: root, Dir: dir}
		check(t, files.Timeline.Add(&journal.Record{Kind: journal.Begin, Snapshot: 1, Time: time.Now().UnixNano()}))

		regenerable := NewJudge(files, []string{"target"}).Folder(1, file, false) == "web/target"
		if ignored := git("check-ignore", "-q", file) == nil; regenerable && !ignored || plain && !regenerable {
			t.Errorf("with %q, git ignores it: %v, and it is regenerable: %v", patterns, ignored, regenerable)
		}
		check(t, root.Close())
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
