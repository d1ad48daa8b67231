package commands

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

const (
	userSettings      = "xdg/parallax/config.yaml" // beside the project
	workspaceSettings = manifest.Store + "/config.yaml"
)

// A configured workspace has a folder for the user's settings that does not exist yet.
type configured struct {
	*harness.Workspace
	t *testing.T
}

func newConfigured(t *testing.T) configured {
	w := harness.New(t)
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.Outside("xdg"))
	return configured{w, t}
}

func mountedOrNot(t *testing.T, test func(configured)) {
	for _, state := range []string{"mounted", "unmounted"} {
		t.Run(state, func(t *testing.T) {
			w := newConfigured(t)
			w.Mount()
			if state == "unmounted" {
				w.Unmount()
			}
			test(w)
		})
	}
}

func (w configured) shows(key, value, origin string) {
	w.t.Helper()
	want := fmt.Sprintf(`{"key":"chronicle.%s","value":%q,"origin":%q}`, key, value, origin)
	if out := w.Run("config", "--json", "show"); !strings.Contains(out, want) {
		w.t.Fatalf("want %s in:\n%s", want, out)
	}
}

// changes lists the audited ones. Unlike "config show", it makes no daemon reload.
func (w configured) changes() (all []string) {
	w.t.Helper()
	for line := range strings.Lines(w.Run("audit", "--type", "config", "--json")) {
		var entry struct {
			Data struct{ Key, Old, New string }
		}
		w.Check(json.Unmarshal([]byte(line), &entry))
		all = append(all, fmt.Sprintf("%s %s>%s", strings.TrimPrefix(entry.Data.Key, "chronicle."), entry.Data.Old, entry.Data.New))
	}
	return all
}

func (w configured) audited(want ...string) {
	w.t.Helper()
	if got := w.changes(); !slices.Equal(got, want) {
		w.t.Fatalf("the audit log has %q, want %q", got, want)
	}
}

// notices runs a script beside the project, and waits for the one change that it makes.
func (w configured) notices(script, change string) {
	w.t.Helper()
	want := append(w.changes(), change)
	w.ShIn(w.Scratch, script)
	for deadline := time.Now().Add(time.Minute); len(w.changes()) < len(want) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	w.audited(want...)
}

// editWith makes a script the editor. Its file is $1.
func (w configured) editWith(script string) {
	w.Check(os.WriteFile(w.Outside("editor"), []byte(script), 0o644))
	w.Env = append(w.Env, "EDITOR=false", "VISUAL=sh -e "+w.Outside("editor"))
}

func TestConfigSetLaysTheWorkspaceOverTheUser(t *testing.T) {
	mountedOrNot(t, func(w configured) {
		w.shows("max_size", "20GiB", "default")
		w.Run("config", "set", "chronicle.max_size", "500 mb", "--user")
		if !w.Mounted() {
			w.Log(0) // opens history
		}
		w.audited("max_size 20GiB>500MB")
		w.shows("max_size", "500MB", "user")

		w.Run("config", "set", "chronicle.max_size", "1GB")
		w.Run("config", "--user", "set", "chronicle.max_size", "2GB")
		w.Run("config", "set", "chronicle.durability", "strict")
		w.Refuses(2, "is not a size", "config", "set", "chronicle.max_size", "1,5GB")
		w.Refuses(2, "unknown key", "config", "set", "chronicle.size", "1GB")
		w.Refuses(2, "the key is empty", "config", "set", "", "1GB")
		w.Refuses(2, "missing", "config", "set", "chronicle.max_size")
		w.Refuses(2, "unexpected argument", "config", "show", "all")
		w.audited("max_size 20GiB>500MB", "max_size 500MB>1GB", "durability standard>strict")
		w.shows("max_size", "1GB", "workspace")
		if status := w.Run("status", "--json"); w.Mounted() && !strings.Contains(status, "strict") {
			w.t.Errorf("status says %s", status)
		}

		if w.Mounted() {
			w.Unmount()
		}
		w.Check(os.Remove(w.Path(workspaceSettings)))
		w.shows("durability", "strict", "workspace") // from the spare link
	})
}

func TestUserSettingsNeedNoWorkspace(t *testing.T) {
	w := newConfigured(t)
	w.Refuses(1, "--user", "config", "set", "chronicle.min_age", "2h")
	w.Refuses(2, "is not a duration", "config", "set", "--user", "chronicle.min_age", "2")
	if _, err := os.Stat(w.Outside("xdg")); err == nil {
		t.Error("a refused value made the folder")
	}
	var all []*harness.Process
	for key, value := range map[string]string{"min_age": "2h", "max_size": "1GB", "regenerable": "a,*.b"} {
		all = append(all, w.Spawn("config", "set", "--user", "chronicle."+key, value))
	}
	for _, p := range all {
		if o := p.Wait(); o.Code != 0 {
			t.Fatal(o)
		}
	}
	w.editWith(`sed -i 's/^#\(chronicle.max_age_days\).*/\1: 0.5/' "$1"`)
	w.Run("config", "edit", "--user")
	w.shows("min_age", "2h", "user")
	w.shows("max_size", "1GB", "user")
	w.shows("regenerable", "a, *.b", "user")
	w.shows("max_age_days", "0.5", "user")
}

func TestConfigEditLosesNothing(t *testing.T) {
	mountedOrNot(t, func(w configured) {
		kept := func(o harness.Outcome, want string) {
			w.t.Helper()
			drafts, _ := filepath.Glob(w.Outside("tmp/parallax-config-*/config.yaml"))
			if len(drafts) != 1 || !strings.Contains(o.Stderr, drafts[0]) || w.ShIn(w.Scratch, "cat "+drafts[0]) != want {
				w.t.Fatalf("the drafts are %q after %v", drafts, o)
			}
			w.Check(os.Remove(drafts[0]))
		}
		w.editWith(`echo 'chronicle.min_age: 2h' > "$1"`)
		w.Run("config", "edit")
		w.editWith(`echo 'chronicle.max_size: big' >> "$1"`)
		kept(w.Refuses(2, "config.yaml: line 2", "config", "edit"), "chronicle.min_age: 2h\nchronicle.max_size: big\n")
		w.editWith(`echo 'chronicle.min_age: 3h' > "$1"; exit 1`)
		kept(w.Refuses(1, "editor", "config", "edit"), "chronicle.min_age: 3h\n")
		w.editWith(`echo 'chronicle.min_age: 4h' > "$1"; parallax -C project config set chronicle.min_age 5h`)
		kept(w.Refuses(3, "changed meanwhile", "config", "edit"), "chronicle.min_age: 4h\n")
		w.audited("min_age 1d>2h", "min_age 2h>5h")
	})
}

func TestBrokenSettingsCanBeMended(t *testing.T) {
	w := newConfigured(t)
	w.Mount()
	w.Unmount()
	w.Write(workspaceSettings, "# mine\nchronicle:\n  min_age: soon\n")
	for _, command := range [][]string{{"log"}, {"config", "show"}, {"config", "set", "chronicle.max_size", "0"}} {
		w.Refuses(1, w.Path(workspaceSettings)+": line 3", command...)
	}
	w.Run("config", "set", "chronicle.min_age", "1h")
	w.Holds(workspaceSettings, "# mine\nchronicle:\n  min_age: 1h\n")

	w.Write(workspaceSettings, "chronicle: [\n")
	w.editWith(`echo 'chronicle.min_age: 2h' > "$1"`)
	w.Run("config", "edit")
	w.audited("min_age 1d>1h", "min_age 1h>2h")
}

func TestChangesWhileUnmountedAreAuditedOnce(t *testing.T) {
	w := newConfigured(t)
	w.Mount()
	w.Unmount()
	w.Write(workspaceSettings, "chronicle.min_age: 2h\nchronicle.max_size: 20480 MiB\n")
	w.Log(0)
	w.Log(0)
	w.ShIn(w.Scratch, `rm state/parallax/stores/*/settings.json`)
	w.Mount()
	w.audited("min_age 1d>2h")
}

func TestTheDaemonNoticesChangedSettings(t *testing.T) {
	w := newConfigured(t)
	w.Tolerate("WARN")
	w.Check(os.Mkdir(w.Path("dotfiles"), 0o755))
	beneath, err := os.Open(w.Dir)
	w.Check(err)
	defer beneath.Close()
	w.Mount()

	w.notices(`mkdir -p xdg/parallax; echo 'chronicle.min_age: 1h' > `+userSettings, "min_age 1d>1h")
	w.notices(`sed -i s/1h/2h/ `+userSettings, "min_age 1h>2h")
	w.notices(`mv xdg old`, "min_age 2h>1d")
	w.notices(`echo 'chronicle.min_age: 3h' > project/dotfiles/config.yaml; mkdir xdg; ln -s ../project/dotfiles xdg/parallax`, "min_age 1d>3h")
	w.shows("min_age", "3h", "user")

	// Shield protects the user's files wherever they lie, so this one changes only beneath the mount.
	w.Refuses(1, "not permitted", "config", "set", "--user", "chronicle.min_age", "5h")
	dotfile := fmt.Sprintf("/proc/%d/fd/%d/dotfiles/config.yaml", os.Getpid(), beneath.Fd())
	w.notices(`echo 'chronicle.min_age: 4h' > `+dotfile, "min_age 3h>4h")

	// An invalid file keeps its settings, and holds up no other.
	w.Check(os.WriteFile(dotfile, []byte("chronicle.min_age: soon\n"), 0o600))
	w.Check(os.WriteFile(fmt.Sprintf("/proc/self/fd/%d/%s", beneath.Fd(), workspaceSettings), []byte("chronicle.max_size: 1GB\n"), 0o600))
	for deadline := time.Now().Add(time.Minute); !slices.Contains(w.changes(), "max_size 20GiB>1GB"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the change of the workspace's file went unnoticed")
		}
	}
	w.shows("min_age", "4h", "user")
	w.Refuses(0, userSettings+": line 1", "config", "show")
	if n := w.ShIn(w.Scratch, `grep -c WARN state/parallax/stores/*/daemon.log`); n != "1\n" {
		t.Errorf("the daemon warned %s times", n)
	}
	w.notices(`rm xdg/parallax`, "min_age 4h>1d")
}
