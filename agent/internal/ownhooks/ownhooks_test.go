package ownhooks

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallax/internal/fspath"
)

func TestOnlyThisRepositorysGitHearsOfThePlace(t *testing.T) {
	dir := fspath.Resolve(t.TempDir())
	top, folder := dir+`/it's [a]=*\`, `a "b" #\c`
	p := New(dir, top+"/.git", "")
	if changed, err := p.use(folder); err != nil || !changed {
		t.Fatal(changed, err)
	}
	cmd := exec.Command("sh", "-euc", `git init -q "$1"; git init -q other
		git -C "$1" -c user.name=A -c user.email=a@example.invalid commit -q --allow-empty -m one; git -C "$1" worktree add -q ../linked
		for top in "$1" linked other; do git -C "$top" config core.hooksPath || echo none; done`, "sh", top)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", Variable + "=" + p.Parameters()}
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != folder+"\n"+folder+"\nnone\n" {
		t.Errorf("%v: %s", err, out)
	}
}

func TestASymlinkLeadsNoWriteOutOfTheHome(t *testing.T) {
	home, outside := t.TempDir(), t.TempDir()
	p := New(home, outside, "")
	if err := errors.Join(os.MkdirAll(home+"/.local/state/git-hooks", 0o700), os.Symlink(outside, p.path())); err != nil {
		t.Fatal(err)
	}
	if _, err := p.use("hooks"); err == nil || fspath.Exists(outside+"/config") {
		t.Errorf("the config was written, with the error %v", err)
	}
}

func TestInstallers(t *testing.T) {
	for line, want := range map[string]bool{
		"/venv/bin/python3 /venv/bin/pre-commit install -t pre-push": true, "python -m pre_commit uninstall": true, "node_modules/x/lefthook add pre-push": true,
		"pre-commit run install": false, "pre-commit install-hooks": false, "lefthook run pre-commit": false, "npm install lefthook": false,
	} {
		if installs(strings.Fields(line)) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}
