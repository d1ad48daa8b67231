package agents

import (
	"os"
	"strings"
	"testing"
)

// usersHome lists the user's home, without the private ones.
func (w sandboxed) usersHome() string {
	return w.ShIn(w.Outside("home"), `find . -path ./.local/share/parallax -prune -o ! -type d -printf '%p %s %T@ %m %l\n' | sort`)
}

// Scenario 52.
func TestAnUnknownAgentKeepsItsStateInAPrivateHome(t *testing.T) {
	w := newSandboxed(t)
	w.plant("home/.config/novel/state", "the user's")
	before := w.usersHome()
	private := strings.TrimSpace(w.inSession("mkdir ~/.config/novel; echo kept >~/.config/novel/state; echo x >~/.novelrc; echo ~").Stdout)
	w.inSession("grep -qx kept ~/.config/novel/state; test -f ~/.novelrc")
	w.inSession("fails test -e ~/.novelrc; echo x >~/.gone; fails cat "+private+"/.novelrc", "--otr")
	w.inSession("fails test -e ~/.gone")

	w.Check(os.Mkdir(w.Outside("other"), 0o755))
	defer w.ShIn(w.Scratch, "parallax -C other unmount")
	other := w.Start(w.Outside("other"), "parallax", "run", "--read", w.Outside("home"), "--", "sh", "-c", "! cat ~/.novelrc && ! cat "+private+"/.novelrc").Wait()
	if other.Code != 0 {
		t.Errorf("in another project: %v", other)
	}
	if after := w.usersHome(); after != before {
		t.Errorf("the user's home had\n%s\nand has\n%s", before, after)
	}
	w.Check(os.RemoveAll(private))
	w.inSession("fails test -e ~/.novelrc")
}
