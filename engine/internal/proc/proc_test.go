package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestQuoteLeavesPlainWords(t *testing.T) {
	if got, want := Quote("rm", "-rf", "src/é.go", "a b", ""), `rm -rf src/é.go 'a b' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Hints are made to be pasted, so a shell must read each word as it was.
func TestQuoteSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "a b", "*", "~", `"`, `a\b`, "$x", "it's", "it's $x", "it's `echo x`", "a\nb", "\x1b[2J", "\xff", "\u009b", "é'\\\x01a"} {
		quoted := Quote(word)
		if !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, unicode.IsControl) {
			t.Errorf("%+q is quoted as %+q, which is not printable", word, quoted)
		}
		shell := exec.Command("bash", "-c", "printf '[%s]' "+quoted)
		shell.Dir, shell.Env = t.TempDir(), []string{"LC_ALL=C.UTF-8"}
		if got, err := shell.Output(); err != nil || string(got) != "["+word+"]" {
			t.Errorf("%+q is quoted as %s, which bash reads as %+q (%v)", word, quoted, got, err)
		}
	}
}

func TestReadStatOfANameThatLooksLikeFields(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(t.TempDir(), "a) Z 1 1 (b")
	if err := os.Symlink(shell, program); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(program, "-c", "echo; read")
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = output.Read(make([]byte, 1)) // by now it has its name
	pid := child.Process.Pid
	stat, alive := ReadStat(pid)
	if !alive || stat.Parent != os.Getpid() || stat.Group != pid || stat.Start == 0 || stat.Zombie || stat.Forked {
		t.Errorf("child %d of %d reads as %+v, alive: %v", pid, os.Getpid(), stat, alive)
	}
	input.Close()
	_ = child.Wait() // "read" fails at the end of its input
	if _, alive := ReadStat(pid); alive {
		t.Error("it is alive after it was waited for")
	}
}
