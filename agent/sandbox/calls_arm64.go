package sandbox

import "golang.org/x/sys/unix"

var olderSignatures = map[int32]signature{
	unix.SYS_RENAMEAT: {op: opRename, dir: 1, name: 2, toDir: 3, toName: 4},
}
