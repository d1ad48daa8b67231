package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// mayTakeSockets is false under Docker's default profile, where the broker cannot get hold of a session's socket.
func mayTakeSockets() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
}

// onSocketInPlace judges a connect or notes a listen, and leaves the call to the kernel.
// A second thread could change the address meanwhile.
func (b *broker) onSocketInPlace(c *call) error {
	if c.number == unix.SYS_LISTEN {
		b.noteListener(c)
		return errProceed
	}
	address, err := addressOf(c)
	if err != nil {
		return err
	}
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_UNIX:
		return b.connectLocal(inPlace, int(c.thread), address)
	case b.means.Restricted && family != unix.AF_NETLINK:
		if err := b.mayReach(address); err != nil {
			return err
		}
	case !b.mayLeave(c.start(int(int32(c.args[0]))), address):
		return unix.EACCES
	}
	return errProceed
}

// inPlace stands for a socket that the broker does not have.
const inPlace = -1

func (b *broker) noteListener(c *call) {
	const inodeColumn, nameColumn = 6, 7
	link, _ := os.Readlink(c.start(int(int32(c.args[0])))) // if it is no socket, the call fails
	inode := strings.Trim(strings.TrimPrefix(link, "socket:"), "[]")
	b.listening.Store(inode, true)
	scanTable("unix", func(row []string) bool {
		if len(row) > nameColumn && row[inodeColumn] == inode && row[nameColumn][0] == '@' {
			b.abstract.Store(strings.ReplaceAll(strings.Join(row[nameColumn:], " "), "@", "\x00"), inode)
			return false
		}
		return true
	})
}
