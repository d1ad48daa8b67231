package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const unitName = "parallax-resume.service"

// The daemons stay in the unit's control group. So it has to remain active, and must not be
// stopped when the kernel kills one of them for its memory. The program is run through sh,
// since systemd takes no quote or backslash in the name of one.
const unitText = `[Unit]
Description=Mount parallax workspaces again

[Service]
Type=oneshot
RemainAfterExit=yes
OOMPolicy=continue
%sExecStart=:/bin/sh -c '[ ! -x "$0" ] || exec "$0" resume --login' %s

[Install]
WantedBy=default.target
`

var errForeignUnit = errors.New(`it was not made by "parallax setup"`)

// hasSystemd is the test of sd_booted(3), or else looks for the user's own manager.
func hasSystemd() bool {
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	return !isMissing("/run/systemd/system") || filepath.IsAbs(runtime) && !isMissing(filepath.Join(runtime, "systemd"))
}

func (u user) unitPath() string { return filepath.Join(u.config, "systemd", "user", unitName) }

// linkPath is where "systemctl --user enable" would link the unit. Making the link needs no running manager.
func (u user) linkPath() string {
	return filepath.Join(filepath.Dir(u.unitPath()), "default.target.wants", unitName)
}

// unit passes on where parallax keeps things, since systemd does not have the shell's environment.
func unit(program string) string {
	var environment string
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		if value := os.Getenv(name); filepath.IsAbs(value) {
			environment += "Environment=" + unitWord(name+"="+value) + "\n"
		}
	}
	return fmt.Sprintf(unitText, environment, unitWord(program))
}

func unitWord(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`).Replace(word) + `"`
}

func (u user) planUnit(program string) (changes []Change) {
	f := readFile(u.unitPath())
	first, body, _ := strings.Cut(f.text, "\n")
	_, m, ours := cutMarker(first)
	if !ours {
		m = f.marker()
	}
	if wanted := unit(program); body != wanted {
		text := m.String() + "\n" + wanted
		change := f.write(text, splitLines(text), splitLines(f.text))
		if f.exists && !ours { // as when it is masked
			change.Err = errForeignUnit
			return []Change{change}
		}
		changes = append(changes, change)
	}
	link, target := u.linkPath(), "../"+unitName
	if !isMissing(link) {
		return changes
	}
	return append(changes, Change{Path: link, Action: Create, Added: []string{"a symlink to " + target}, apply: func() error {
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		return os.Symlink(target, link)
	}})
}

// planUnitRemoval does not stop the unit, which would unmount what it has mounted.
func (u user) planUnitRemoval() (changes []Change) {
	f := readFile(u.unitPath())
	first, _, _ := strings.Cut(f.text, "\n")
	_, m, ours := cutMarker(first)
	if link := u.linkPath(); !isMissing(link) && (ours || !f.exists) {
		changes = append(changes, Change{Path: link, Action: Delete, apply: func() error {
			defer unix.Rmdir(filepath.Dir(link)) //nolint:errcheck // other units may be linked there
			return os.Remove(link)
		}})
	}
	if ours {
		changes = append(changes, f.remove(m, splitLines(f.text)))
	}
	return changes
}

func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, content(line))
	}
	return lines
}
