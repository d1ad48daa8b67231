package sandbox

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"
)

const jailedVar = "PARALLAX_TEST_JAILED"

// The child keeps its first thread busy, so that another has to enter the jail.
func init() {
	if os.Getenv(jailedVar) == "" {
		return
	}
	failed := make(chan error)
	go func() { failed <- Jail([]string{"/bin/sh", "-c", "echo jailed; read -r _"}) }()
	fmt.Println(<-failed)
	os.Exit(1)
}

func TestAJailedProgramDiesWithItsParentFromWhicheverThreadItWasRun(t *testing.T) {
	child := exec.Command("/proc/self/exe")
	child.Env, child.SysProcAttr = []string{jailedVar + "=1"}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, err := child.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	said := make(chan string)
	go onAThreadThatEnds(func() {
		if err := child.Start(); err != nil {
			said <- err.Error()
			return
		}
		line, _ := bufio.NewReader(output).ReadString('\n')
		said <- line
	})
	if line := <-said; line != "jailed\n" {
		t.Fatalf("the child says %q", line)
	}
	defer time.AfterFunc(time.Minute, func() { _ = input.Close() }).Stop()
	if err := child.Wait(); fmt.Sprint(err) != "signal: killed" {
		t.Errorf("the child ends with %v", err)
	}
}

// onAThreadThatEnds avoids the first thread, which Go keeps for good.
func onAThreadThatEnds(work func()) {
	runtime.LockOSThread()
	if syscall.Gettid() == os.Getpid() {
		go onAThreadThatEnds(work)
		return
	}
	work()
}
