package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLockLines(t *testing.T) {
	file := File{unix.Mkdev(0x103, 0x2f), 5678}
	for line, want := range map[string]Lock{
		"1: POSIX  ADVISORY  WRITE 1234 103:2f:5678 0 EOF\n":  {File: file, Exclusive: true, PID: 1234},
		"12: FLOCK  ADVISORY  READ 7 103:2f:5678 0 EOF":       {File: file, Flock: true, PID: 7},
		"3: OFDLCK ADVISORY  READ -1 103:2f:5678 128 128":     {File: file, PID: -1},
		"3: -> POSIX  ADVISORY  WRITE 99 103:2f:5678 128 128": {},
		"4: LEASE  ACTIVE    WRITE 99 103:2f:5678 0 EOF":      {},
	} {
		if got, ok := parseLock(line); ok != (want != Lock{}) || ok && got != want {
			t.Errorf("%q gives %+v, %v", line, got, ok)
		}
	}
}

func FuzzLockLine(f *testing.F) {
	f.Add("1: POSIX  ADVISORY  WRITE 1234 00:2f:5678 0 EOF")
	f.Fuzz(func(t *testing.T, line string) {
		if lock, ok := parseLock(line); ok && lock.Exclusive && !strings.Contains(line, "WRITE") {
			t.Errorf("%q gives %+v", line, lock)
		}
	})
}

func TestASurveyFindsHowAnotherProcessUsesAFile(t *testing.T) {
	for access, flags := range map[Access]int{Reading: os.O_RDONLY, Writing: os.O_WRONLY, Locking: os.O_RDONLY} {
		file, err := os.OpenFile(filepath.Join(t.TempDir(), "file"), flags|os.O_CREATE, 0o600)
		if err == nil && access == Locking {
			err = unix.Flock(int(file.Fd()), unix.LOCK_SH)
		}
		child := exec.Command("sleep", "60")
		child.ExtraFiles = []*os.File{file}
		if err == nil {
			err = child.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		id, _, _ := identify("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
		if uses := Survey()[id.Ino]; !slices.Contains(uses, Use{id, access, child.Process.Pid}) {
			t.Errorf("want it %s, got %v", accessNames[access], uses)
		}
		_, _, _ = child.Process.Kill(), child.Wait(), file.Close()
	}
}
