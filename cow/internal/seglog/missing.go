package seglog

import (
	"errors"
	"io/fs"
	"os"
)

// Missing names a file that another process has removed since Open, or returns "". The
// last also counts if it was replaced or cut, as appends to it would be lost.
func (l *Log) Missing() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, start := range l.starts {
		name := fileName(start)
		info, err := l.dir.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) && name != l.removing || err == nil && start == l.last() && !l.isActive(info) {
			return name
		}
	}
	return ""
}

func (l *Log) isActive(found fs.FileInfo) bool {
	active, err := l.active.Stat()
	return err != nil || os.SameFile(active, found) && found.Size() >= l.end-l.last()
}
