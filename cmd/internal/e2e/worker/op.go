// Package worker performs file operations in a process of its own, because
// history, locks and permissions all depend on who is calling.
package worker

import (
	"fmt"
	"strings"
	"syscall"
)

// Kind says what an Op does.
type Kind string

// The kinds of operation, with the fields that each reads. "The file" is the
// descriptor held in Slot, or Path when Slot is 0.
const (
	Open        Kind = "open"        // Path, Flags, Mode; writes Data, then holds it in Slot or closes it
	Close       Kind = "close"       // Slot
	Read        Kind = "read"        // the file; yields all its bytes
	List        Kind = "list"        // Path; yields the names, joined by "/"
	Stat        Kind = "stat"        // the file; yields mode, owner, links and size
	Write       Kind = "write"       // the file, Off, Data
	Append      Kind = "append"      // the file, Data; a held descriptor without O_APPEND writes at its position
	Sync        Kind = "sync"        // the file
	Truncate    Kind = "truncate"    // the file, Len
	Fallocate   Kind = "fallocate"   // the file, Flags, Off, Len
	Copy        Kind = "copy"        // the file, Off, Len, To, ToOff; yields the count
	Store       Kind = "store"       // the file, Off, Data, and Flags for msync: maps, stores, unmaps
	Map         Kind = "map"         // Path: maps it for writing until exit, and closes it
	Poke        Kind = "poke"        // Off, Data: stores into what Map mapped
	Mkdir       Kind = "mkdir"       // Path, Mode
	Mknod       Kind = "mknod"       // Path, Mode, Device
	Symlink     Kind = "symlink"     // Path, with To as its target
	Link        Kind = "link"        // the file, To
	Unlink      Kind = "unlink"      // Path
	Rmdir       Kind = "rmdir"       // Path
	Rename      Kind = "rename"      // Path, To, Flags
	Chmod       Kind = "chmod"       // the file, Mode
	Chown       Kind = "chown"       // the file, UID, GID
	Utimens     Kind = "utimens"     // Path, Time; yields the mtime read back
	SetXattr    Kind = "setxattr"    // the file, Name, Data, Flags
	RemoveXattr Kind = "removexattr" // the file, Name
	Flock       Kind = "flock"       // Slot, with Flags for flock(2); never waits
	Lock        Kind = "lock"        // Slot, Off, Len, with Flags as the fcntl lock's type; never waits
	Umask       Kind = "umask"       // Mode
	Become      Kind = "become"      // UID, GID: gives up root for good
)

// Op is one operation. Its paths are relative to the worker's directory.
type Op struct {
	Kind       Kind
	Path, To   string
	Slot       int
	Flags      int
	Mode       uint32
	Off, ToOff int64
	Len        int64
	Name       string
	Data       []byte
	UID, GID   int
	Time       int64 // in nanoseconds
	Device     int
}

func (op Op) String() string {
	var b strings.Builder
	b.WriteString(string(op.Kind))
	show := func(set bool, format string, values ...any) {
		if set {
			fmt.Fprintf(&b, " "+format, values...)
		}
	}
	show(op.Path != "", "%q", op.Path)
	show(op.Slot != 0, "slot=%d", op.Slot)
	show(op.To != "", "to=%q", op.To)
	show(op.Name != "", "name=%s", op.Name)
	show(op.Flags != 0, "flags=%#x", op.Flags)
	show(op.Mode != 0 || op.Kind == Chmod, "mode=%#o", op.Mode)
	show(op.Off != 0, "off=%d", op.Off)
	show(op.ToOff != 0, "to-off=%d", op.ToOff)
	show(op.Len != 0 || op.Kind == Truncate, "len=%d", op.Len)
	show(len(op.Data) != 0, "bytes=%d", len(op.Data))
	show(op.Kind == Chown || op.Kind == Become, "owner=%d:%d", op.UID, op.GID)
	show(op.Time != 0, "time=%d", op.Time)
	return b.String()
}

// Result is the outcome of an Op.
type Result struct {
	Errno syscall.Errno
	Value string
}

func (r Result) String() string {
	switch {
	case r.Errno != 0:
		return r.Errno.Error()
	case r.Value == "":
		return "ok"
	default:
		return fmt.Sprintf("ok, %d bytes: %.60q", len(r.Value), r.Value)
	}
}
