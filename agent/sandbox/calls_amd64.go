package sandbox

import "golang.org/x/sys/unix"

// olderSignatures are of the calls that newer architectures do without.
var olderSignatures = map[int32]signature{
	unix.SYS_OPEN:     {op: opOpen, name: 1, flags: 2, mode: 3},
	unix.SYS_CREAT:    {op: opOpen, name: 1, mode: 2, implied: unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC},
	unix.SYS_MKDIR:    {op: opMkdir, name: 1, mode: 2},
	unix.SYS_MKNOD:    {op: opMake, name: 1},
	unix.SYS_SYMLINK:  {op: opMake, name: 2},
	unix.SYS_LINK:     {op: opMake, name: 2},
	unix.SYS_UNLINK:   {op: opUnlink, name: 1},
	unix.SYS_RMDIR:    {op: opRmdir, name: 1},
	unix.SYS_RENAME:   {op: opRename, name: 1, toName: 2},
	unix.SYS_RENAMEAT: {op: opRename, dir: 1, name: 2, toDir: 3, toName: 4},

	unix.SYS_CHMOD:     {op: opAttributes, name: 1},
	unix.SYS_CHOWN:     {op: opAttributes, name: 1},
	unix.SYS_LCHOWN:    {op: opAttributes, name: 1, implied: unix.AT_SYMLINK_NOFOLLOW},
	unix.SYS_UTIME:     {op: opAttributes, name: 1},
	unix.SYS_UTIMES:    {op: opAttributes, name: 1},
	unix.SYS_FUTIMESAT: {op: opAttributes, dir: 1, name: 2},
}
