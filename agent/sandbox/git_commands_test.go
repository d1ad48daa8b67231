package sandbox

import (
	"io"
	"os"
	"testing"
)

func TestOnlyAPipeIsOpenedAgain(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	again := pipeOf(os.Getpid(), int(to.Fd()))
	_, _ = again.WriteString("said")
	_, _ = again.Close(), to.Close()
	if got, _ := io.ReadAll(from); string(got) != "said" {
		t.Errorf("the pipe has %q", got)
	}
	file, err := os.Create(t.TempDir() + "/file")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if pipeOf(os.Getpid(), int(file.Fd())) != nil {
		t.Error("a file was opened")
	}
}
