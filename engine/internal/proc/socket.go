package proc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// Holds reports whether a process with the tag has the near end of a TCP connection over IPv4.
func (t Tag) Holds(near, far netip.AddrPort) bool {
	socket := socketOf(near, far)
	if socket == "" || t == 0 {
		return false
	}
	return slices.ContainsFunc(others(), func(pid int) bool {
		if TagOf(pid) != t {
			return false
		}
		dir := fmt.Sprintf("/proc/%d/fd/", pid)
		entries, _ := os.ReadDir(dir) // it may have ended
		return slices.ContainsFunc(entries, func(fd os.DirEntry) bool {
			target, _ := os.Readlink(dir + fd.Name())
			return target == socket
		})
	})
}

// socketOf returns what a descriptor of the connection links to. Java has even IPv4 in the table of IPv6.
func socketOf(near, far netip.AddrPort) string {
	const local, remote, inode = 1, 2, 9
	for _, table := range []string{"tcp", "tcp6"} {
		file, err := os.Open("/proc/self/net/" + table)
		if err != nil {
			continue
		}
		defer file.Close()
		from, to := asInTable(near, table), asInTable(far, table)
		for lines := bufio.NewScanner(file); lines.Scan(); {
			if row := strings.Fields(lines.Text()); len(row) > inode && row[local] == from && row[remote] == to && row[inode] != "0" {
				return "socket:[" + row[inode] + "]"
			}
		}
	}
	return ""
}

func asInTable(address netip.AddrPort, table string) (text string) {
	ip := address.Addr().As16()
	words := ip[:]
	if table == "tcp" {
		words = ip[12:]
	}
	for word := range slices.Chunk(words, 4) {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, address.Port())
}
