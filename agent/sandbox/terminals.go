package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A session has the terminal that it was started in and those that it makes, and none of the user's others.
const terminals = "/dev/pts"

// ownTerminals mounts a devpts that is the session's alone. Its first terminal has no name
// there, so that becomes the console, which ttyname finds by listing /dev.
func (m mounter) ownTerminals() error {
	const console = "/dev/console"
	if _, err := os.Stat(terminals); err != nil {
		return nil //nolint:nilerr // there is none to hide
	}
	for fd := range 3 {
		if path, _ := os.Readlink(pathOf(fd)); terminalNumber(path) != "" {
			if tree, err := copyTree(path); err == nil && attach(tree, console) == nil { // a container may have no console
				break
			}
		}
	}
	err := unix.Mount("devpts", terminals, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620")
	return errors.Join(failed("mount", terminals, err), m.allow(terminals, device), m.allow("/dev", list))
}

func terminalNumber(path string) string {
	number, found := strings.CutPrefix(path, terminals+"/")
	if _, err := strconv.ParseUint(number, 10, 32); !found || err != nil {
		return ""
	}
	return number
}

// madeTerminal reports whether a process of the session holds the master of a terminal.
func (t tag) madeTerminal(number string) bool {
	for _, pid := range t.members() {
		fds, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // it may have ended
		for _, fd := range fds {
			if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, fd.Name())); path != "/dev/ptmx" && path != terminals+"/ptmx" {
				continue
			}
			if info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, fd.Name())); strings.Contains(string(info), "tty-index:\t"+number+"\n") {
				return true
			}
		}
	}
	return false
}

// openTerminal stands in for the private devpts, where there are no namespaces.
func (b *broker) openTerminal(c *fileCall, number string) error {
	if !b.tag.madeTerminal(number) {
		return errProceed // and Landlock refuses all but its first
	}
	return c.open(terminals+"/"+number, c.flags&^unix.O_CREAT|unix.O_NOCTTY)
}
