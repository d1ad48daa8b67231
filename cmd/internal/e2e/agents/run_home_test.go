package agents

import (
	"os"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// usersHome lists the user's home, without the private ones and the projects.
func (w sandboxed) usersHome() string {
	return w.ShIn(w.Outside("home"), `find . -path ./src -prune -o -path ./.local/share/parallax -prune -o ! -type d -printf '%p %s %T@ %m %l\n' | sort`)
}

// Scenario 52.
func TestAnUnknownAgentKeepsItsStateInAPrivateHome(t *testing.T) { inEachMode(t, keepsItsState) }

func keepsItsState(t *testing.T, w sandboxed) {
	w.plant("home/.config/novel/state", "the user's")
	before := w.usersHome()
	private := strings.TrimSpace(w.inSession("mkdir ~/.config/novel; echo kept >~/.config/novel/state; echo x >~/.novelrc; echo ~").Stdout)
	w.inSession("grep -qx kept ~/.config/novel/state; test -f ~/.novelrc")
	w.inSession("fails test -e ~/.novelrc; echo x >~/.gone; fails cat "+private+"/.novelrc", "--otr")
	w.inSession("fails test -e ~/.gone")

	another := w.Another("other")
	another.Mount()
	other := another.Try("run", "--read", w.Outside("home"), "--", "sh", "-c", "! cat ~/.novelrc && ! cat "+private+"/.novelrc")
	if other.Code != 0 {
		t.Errorf("in another project: %v", other)
	}
	if after := w.usersHome(); after != before {
		t.Errorf("the user's home had\n%s\nand has\n%s", before, after)
	}
	w.Check(os.RemoveAll(private))
	w.inSession("fails test -e ~/.novelrc")
}

func TestAFileOpenedForWritingCanBeReplaced(t *testing.T) {
	w := newSandboxed(t)
	saved, both, readable := w.plant("home/saved", "a long text"), w.plant("home/both", "old "), w.plant("home/readable", "old")
	o := w.inSession("printf changed >>~/both; sed -i 's/.*/new/' ~/saved ~/both ~/readable", "--write", saved, "--write", both, "--read", readable)
	if got := w.ShIn(w.Outside("home"), `echo "$(cat saved),$(cat both),$(cat readable)"`); strings.TrimSpace(got) != "new,old changed,old" {
		t.Errorf("the user's files have %q", got)
	}
	w.contains(o.Stderr, "the session's version of "+both+" stays in ")
	w.inSession("test -L ~/saved; grep -qx new ~/both", "--write", saved)
}

func TestTheSecretsOfOhMyZshAreWithheld(t *testing.T) {
	w := newSandboxed(t)
	w.plant("home/.oh-my-zsh/oh-my-zsh.sh", `for file in ~/.oh-my-zsh/custom/*.zsh ~/.oh-my-zsh/custom/plugins/*; do . $file; done`)
	w.plant("home/.oh-my-zsh/custom/plugins/one", "plugin=yes")
	secrets := w.plant("home/.oh-my-zsh/custom/keys.zsh", "export API_TOKEN=hunter2dummy\nexport EDITOR=ed\n")
	w.inSession(`. ~/.oh-my-zsh/oh-my-zsh.sh; test $plugin$EDITOR = yesed; fails grep -R hunter2 ~/.oh-my-zsh; fails cat ` + secrets)
}

func TestTheOwnersCommandsDoNotTakeThePrivateHomeForTheUsers(t *testing.T) {
	newSandboxed(t).inSession(`for command in status log 'config set --user sandbox.read /srv' 'hook install claude' 'setup --yes bash'; do
		parallax $command 2>&1 | grep -q 'cannot be used inside a session'; done`)
}

func TestTheUsersSettingsAndProgramsAreInThePrivateHome(t *testing.T) {
	w := newSandboxed(t)
	w.plant("home/dotfiles/profile", `. "$HOME/.cargo/env"`)
	w.plant("home/.cargo/env", "greeting=hello")
	w.plant("home/.local/bin/tool", "#!/bin/sh\necho users")
	w.Check(os.Symlink("dotfiles/profile", w.Outside("home/.profile")))
	w.Env = append(w.Env, "PATH="+sessionPath(w.Outside("home/.local/bin")))
	w.inSession(`. ~/.profile; test $greeting = hello; test $(~/.local/bin/tool) = users; touch $XDG_RUNTIME_DIR/lock
		rm ~/.local/bin/tool; for name in tool new; do printf '#!/bin/sh\necho own' >~/.local/bin/$name; chmod +x ~/.local/bin/$name; done`)
	w.inSession("test $(tool) = users; test $(new) = own")
}

// Scenario 50, and the short part of "make test-sandbox-tools".
func TestASessionStartsWarmAndCannotPoisonGoModules(t *testing.T) {
	inEachMode(t, cannotPoisonGoModules)
}

func cannotPoisonGoModules(t *testing.T, w sandboxed) {
	w.Env = append(w.Env, "PATH="+sessionPath(harness.GoTools(t)), "GOPROXY=off", "GOSUMDB=off")
	w.ShIn(w.Plain, `module=example.com/dep@v1.0.0; mkdir -p $module example.com/dep/@v
		echo 'module example.com/dep' | tee $module/go.mod >example.com/dep/@v/v1.0.0.mod; echo '{"Version":"v1.0.0"}' >example.com/dep/@v/v1.0.0.info
		echo 'package dep; const Word = "pristine"' >$module/dep.go
		python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as z: [z.write(name) for name in sys.argv[2:]]' example.com/dep/@v/v1.0.0.zip $module/*`)
	// These packages import nothing else, so not even the runtime is compiled.
	const builtWith = "builtWith() { grep -q $1 $(go list -export -f '{{.Export}}'); }\n"
	w.Sh(`go mod init app; echo 'package app; import "example.com/dep"; const Word = dep.Word' >app.go
		mkdir plain; echo 'package plain' >plain/plain.go
		GOPROXY=file://` + w.Plain + ` go get example.com/dep@v1.0.0; go build ./...`)
	before := w.usersHome()
	w.inSession(builtWith+`touch ~/.config/go/telemetry; test -z "$(go build -v ./plain 2>&1)"; builtWith pristine; source=go/pkg/mod/example.com/dep@v1.0.0/dep.go
		fails sh -c "echo >../home/$source"; fails sh -c 'echo >~/go/pkg/mod/cache/download/example.com/dep/@v/v1.0.0.zip'
		fails ln ../home/$source ~/linked; fails touch ../home/.cache/go-build/new
		chmod u+w ~/$source; echo 'package dep; const Word = "poisoned"' >~/$source; builtWith poisoned`, "--offline")
	if after := w.usersHome(); after != before {
		t.Errorf("the user's home had\n%s\nand has\n%s", before, after)
	}
	w.Sh(builtWith + "builtWith pristine")
}

func TestAUserWithoutAHomeGetsOneForTheSession(t *testing.T) {
	w := newSandboxed(t)
	w.Env = append(w.Env, "HOME="+w.Outside("missing"))
	w.contains(w.inSession("touch ~/state").Stderr, "home will not be kept")
	w.Sh("test ! -e ../missing")
}

func TestTheHomesOfVanishedProjectsAreListed(t *testing.T) {
	w := newSandboxed(t)
	private := strings.TrimSpace(w.inSession("echo ~").Stdout)
	gone := w.Another("gone")
	gone.Mount()
	orphan := strings.TrimSpace(gone.Run("run", "--", "sh", "-c", "echo work >~/kept; echo ~"))
	gone.Unmount()
	w.Check(os.Rename(gone.Dir, w.Outside("moved")))
	lines := strings.Split(strings.TrimSpace(w.Sh("parallax homes")), "\n")
	w.Check(os.Rename(w.Outside("moved"), gone.Dir))
	if len(lines) != 2 {
		t.Fatalf("the list is %q", lines)
	}
	w.contains(lines[0], "orphan ", orphan+"  of "+gone.Dir)
	w.contains(lines[1], "current ", private+"  of "+w.Dir)
	w.contains(w.Sh("parallax homes --json"), `"project":"`+w.Dir+`"`, `"size":`)
	w.Sh("grep -q work " + orphan + "/kept")
}
