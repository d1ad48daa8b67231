package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// fileFilter has the broker see each program that starts, and the calls on files that it must serve or
// guard for lack of a namespace. It sees reads only to serve stand-ins, as asking costs several times what an open does.
func fileFilter(m means) (f program) {
	const setFSAttributes, setVersion = 0x401c5820, 0x40087602
	if !m.Namespaces {
		f = ifCall(unix.SYS_IOCTL,
			ifArg(1, unix.FS_IOC_SETFLAGS, ask), ifArg(1, setFSAttributes, ask), ifArg(1, setVersion, ask),
			ifArg(1, unix.TIOCGPTPEER, refuse(unix.EPERM)), // its callers then open the terminal by name
		)
	}
	for _, number := range slices.Sorted(maps.Keys(signatures)) {
		if asks := signatures[number].filter(m); asks != nil && number != unix.SYS_IOCTL {
			f = append(f, ifCall(uint32(number), asks)...)
		}
	}
	return f
}

func (s signature) filter(m means) program {
	switch {
	case s.op == opExec, s.op == opAttributes && m.guardsAttributes():
		return ask
	case m.Namespaces:
		return nil
	case s.op == opOpen && s.flags != 0:
		return append(ifWord(atArgs+8*uint32(s.flags-1), unix.O_ACCMODE|unix.O_CREAT, 0, readFilter(s, m)), ask...)
	}
	return ask
}

// onFile decides quickly, since the calls of the whole session wait meanwhile.
func (b *broker) onFile(listener int, raw *call, s signature) error {
	b.onFiles.Lock()
	defer b.onFiles.Unlock()
	c, err := readFileCall(listener, raw, s)
	guards := s.op == opAttributes && b.means.guardsAttributes()
	switch {
	case err != nil && guards:
		return err
	case err != nil:
		return errProceed // the kernel has the same trouble with it, or Landlock decides
	case guards:
		return b.onAttributes(c)
	}
	path, to := c.spell(c.from), ""
	if c.op == opRename {
		to = c.spell(c.to)
	}
	if c.op == opOpen && !c.writes() {
		return b.onRead(c, path)
	}
	if number := terminalNumber(path); number != "" && c.op == opOpen && !b.means.Namespaces {
		return b.openTerminal(c, number)
	}
	if b.tmp != nil {
		if err := b.tmp.serve(c, path, to); !errors.Is(err, errProceed) {
			return err
		}
	}
	for _, a := range []attempt{{path, c.op, c.writes()}, {to, c.op, true}} {
		if !b.tmp.holds(a.path) { // which cannot be told later, when the entry may be gone
			b.note(a)
		}
	}
	if c.op == opExec {
		return b.onExec(c)
	}
	return errProceed
}

// note takes the attempts of which at most one was made.
func (b *broker) note(guesses ...attempt) {
	if len(guesses) > 0 && guesses[0].path != "" && b.probed.Load() {
		b.refusals.note(guesses)
	}
}

// onAttributes lets the kernel make the call, so that history knows whose change it is.
// A second thread could swap the file meanwhile, which only a namespace prevents.
func (b *broker) onAttributes(c *fileCall) error {
	target, err := c.target()
	if err != nil && b.means.Namespaces {
		return errProceed // it may be under a cover
	} else if err != nil {
		return err
	}
	defer unix.Close(target)
	var st unix.Stat_t
	path, err := os.Readlink(pathOf(target))
	if err != nil || unix.Fstat(target, &st) != nil {
		return unix.EACCES
	}
	harmless := !filepath.IsAbs(path) || st.Nlink == 0 || path == os.DevNull && c.number == unix.SYS_UTIMENSAT
	if number := terminalNumber(path); harmless || b.plan.mayWrite(path) || b.tmp.has(&st) || number != "" && b.tag.madeTerminal(number) {
		return errProceed
	}
	b.note(attempt{path, c.op, true})
	if b.means.Namespaces && !b.view.isBound(path) {
		return errProceed // it is under a cover, or read-only
	}
	return unix.EPERM
}

// target opens the file whose attributes are to change. Links in /proc would lead
// to the broker's own files, so the one plain way to name a descriptor is translated.
func (c *fileCall) target() (int, error) {
	name, start := c.from.name, c.start(c.from.dir)
	for _, own := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if rest, found := strings.CutPrefix(name, own); found {
			var fd string
			fd, name, _ = strings.Cut(rest, "/")
			start = filepath.Join(filepath.Dir(c.start(0)), fd)
			if strings.Trim(fd, "0123456789") != "" {
				return 0, unix.EACCES
			}
		}
	}
	dir := unix.AT_FDCWD
	if !filepath.IsAbs(name) {
		var err error
		if dir, err = unix.Open(start, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return 0, unix.EBADF
		} else if name == "" {
			return dir, nil
		}
		defer unix.Close(dir)
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if c.flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(dir, name, &how)
}

// openAs opens a path as a thread of the session sees it.
func (b *broker) openAs(thread int, name string) (int, error) {
	caller := fmt.Sprintf("/proc/%d/", thread)
	if rest, own := strings.CutPrefix(name, "/proc/self/"); own {
		return unix.Open(caller+rest, unix.O_PATH|unix.O_CLOEXEC, 0)
	} else if !filepath.IsAbs(name) {
		return unix.Open(caller+"cwd/"+name, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	root, err := unix.Open(caller+"root", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(root)
	for {
		fd, err := unix.Openat2(root, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
		if !errors.Is(err, unix.EAGAIN) { // which any rename on the machine can cause
			return fd, err
		}
	}
}

// isPrivate reports a file under a cover that is the session's own. Paths stay as they began there, whatever is
// moved outside. The path alone could also be of the directory beneath.
func (b *broker) isPrivate(thread int, path string, file int) bool {
	granted := func(g grant) bool { return g.access == own && fspath.Within(path, g.path) }
	if b.view == nil || !isCovered(path, b.view.Covers) || !b.view.isPrivate(path) && !slices.ContainsFunc(b.plan.grants, granted) {
		return false
	}
	seen, err := b.openAs(thread, path)
	if err != nil {
		return false
	}
	defer unix.Close(seen)
	var one, other unix.Stat_t
	return unix.Fstat(seen, &one) == nil && unix.Fstat(file, &other) == nil && sameFile(&one, &other)
}
