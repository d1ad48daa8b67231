package sandbox

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// onListen notes the socket as the session's own. Under network rules, only this machine can call it.
func (b *broker) onListen(listener int, c *call) error {
	s, err := b.take(listener, c)
	if err != nil {
		return err
	} else if s == inPlace {
		b.noteListener(c)
		return errProceed
	}
	defer s.close()
	own := s.address(unix.SYS_GETSOCKNAME)
	if b.means.Restricted && familyOf(own) != unix.AF_UNIX {
		if err := s.keepToLoopback(); err != nil {
			return err
		}
	}
	var st unix.Stat_t
	if err := unix.Fstat(int(s), &st); err != nil {
		return err
	}
	inode := strconv.FormatUint(st.Ino, 10)
	b.listening.Store(inode, true)
	if familyOf(own) == unix.AF_UNIX && len(own) > 2 && own[2] == 0 {
		b.abstract.Store(string(own[2:]), inode)
	}
	return unix.Listen(int(s), int(int32(c.args[1])))
}

func (s socket) keepToLoopback() error {
	if bound, _ := unix.GetsockoptString(int(s), unix.SOL_SOCKET, unix.SO_BINDTODEVICE); bound == "lo" {
		return nil
	}
	return unix.BindToDevice(int(s), "lo")
}

func (b *broker) noteListener(c *call) {
	const inodeColumn, nameColumn = 6, 7
	link, _ := os.Readlink(c.link()) // if it is no socket, the call fails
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

func (b *broker) listenersOn(port uint16) (own, foreign bool) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6"} {
		scanTable(table, func(row []string) bool {
			if len(row) <= inode || row[state] != listening {
				return false // listeners come first
			}
			if strings.HasSuffix(row[local], suffix) {
				_, ours := b.listening.Load(row[inode])
				own, foreign = own || ours, foreign || !ours
			}
			return true
		})
	}
	return own, foreign
}

// isOpen reports whether a unix socket still exists, and so still has its name.
func isOpen(inode string) (open bool) {
	const column = 6
	scanTable("unix", func(row []string) bool {
		open = len(row) > column && row[column] == inode
		return !open
	})
	return open
}

// scanTable passes the rows of one of the kernel's tables of sockets, while more returns true.
func scanTable(name string, more func(row []string) bool) {
	file, err := os.Open("/proc/self/net/" + name)
	if err != nil {
		return // the kernel has no such sockets
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); { // after the heading
		if !more(strings.Fields(lines.Text())) {
			return
		}
	}
}
