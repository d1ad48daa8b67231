package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// Jail becomes a program that can read its own folder and the system's, and write nowhere.
// It can make no socket, so it has those that it inherits, and it dies with its parent.
// Jail returns only if it fails.
func Jail(command []string) error {
	runtime.LockOSThread()
	// What the parent has asked for holds for the first thread only, and execve keeps this one.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("arrange to end with the parent: %w", err)
	}
	abi, err := usableABI(0)
	if err != nil {
		return err
	}
	program := fspath.Resolve(command[0])
	p := &plan{secrets: credentials()}
	p.add(filepath.Dir(program), read, nil)
	p.addDefaults(read, system...)
	p.addDefaults(device, "/dev/null", "/dev/urandom")
	ruleset, err := p.ruleset(abi, true)
	if err != nil {
		return err
	}
	denied := refuse(unix.EPERM)
	// With no broker to ask, what the filter would ask about fails.
	f := slices.Concat(
		ifCall(unix.SYS_SOCKET, denied), ifCall(unix.SYS_SOCKETPAIR, denied),
		ifCall(unix.SYS_TGKILL, ifArg(0, uint32(unix.Getpid()), allow)), filter(abi, false),
	)
	if err := errors.Join(forbidCores(), restrict(int(ruleset.Fd()))); err != nil {
		return err
	} else if _, err := install(f, 0); err != nil {
		return fmt.Errorf("apply seccomp: %w", err)
	} else if err := tryOpen("/", unix.O_RDONLY); !errors.Is(err, unix.EACCES) {
		return errors.New("the confinement does not hold: the root directory can be read")
	}
	return execute(append([]string{program}, command[1:]...))
}
