package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const childEnv = "AUDIT_TEST_CHILD"

// TestMain lets the test binary serve as a writer in a process of its own.
func TestMain(m *testing.M) {
	role := map[string]func(Place) error{"churn": churn, "full": fillDisk}[os.Getenv(childEnv)]
	if role == nil {
		os.Exit(m.Run())
	}
	store, storeErr := os.OpenRoot(os.Args[1])
	state, stateErr := os.OpenRoot(os.Args[2])
	err := errors.Join(storeErr, stateErr)
	if err == nil {
		err = role(Place{store, state, testOrigin})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (x *fixture) child(role string) *exec.Cmd {
	self, err := os.Executable()
	check(x.t, err)
	cmd := exec.CommandContext(x.t.Context(), self, x.Store.Name(), x.State.Name())
	cmd.Env = append(os.Environ(), childEnv+"="+role)
	cmd.Stderr = os.Stderr
	return cmd
}

// churn writes until it is killed, and prints a dot for each acknowledged entry.
func churn(p Place) error {
	fmt.Println("ready")
	for {
		l, err := Open(p)
		if err != nil {
			return err
		}
		for range 2 {
			// Many pages long, as a kill can interrupt a write only between pages.
			if err := l.Append(padded(10), padded(40_000)); err != nil {
				return err
			}
			fmt.Print("..")
			if err := l.Checkpoint(); err != nil {
				return err
			}
		}
		if err := l.Close(); err != nil {
			return err
		}
	}
}

func (x *fixture) killWriter(after time.Duration) (acknowledged int) {
	cmd := x.child("churn")
	pipe, err := cmd.StdoutPipe()
	check(x.t, err)
	check(x.t, cmd.Start())
	out := bufio.NewReader(pipe)
	_, err = out.ReadString('\n')
	check(x.t, err)
	time.Sleep(after)
	check(x.t, cmd.Process.Kill())
	dots, err := io.ReadAll(out)
	check(x.t, err)
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		x.t.Fatalf("the writer ended before the kill: %v", err)
	}
	return len(dots)
}

func TestKillNeverLooksLikeTampering(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// Many short-lived stores, so that kills also land in their creation.
	for range 15 {
		x := newFixture(t)
		acknowledged := 0
		for range 6 {
			acknowledged += x.killWriter(time.Duration(rng.Int64N(int64(time.Millisecond) << rng.IntN(5))))
			x.wantBreaks()
			// Few kills tear a line, and recovery must be killed too.
			if _, err := x.Store.Stat(FileName); err == nil && rng.IntN(2) == 0 {
				x.addText(`{"v":1,"seq":`)
			}
		}
		x.session(0)
		x.wantWhole(len(x.lines()))
		if kept := strings.Count(x.text(), `"type":"padded"`); kept < acknowledged {
			t.Fatalf("%d entries were acknowledged, and %d remain", acknowledged, kept)
		}
	}
}

// fillDisk uses the file size limit, which cuts a write short as a full disk
// does. It holds for the whole process, hence the child.
func fillDisk(p Place) error {
	l, err := Open(p)
	if err != nil {
		return err
	}
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		return err
	}
	for _, room := range []uint64{0, 1, 600} {
		tight := syscall.Rlimit{Cur: uint64(l.head.size) + room, Max: usual.Max}
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &tight); err != nil {
			return err
		}
		if err := l.Append(events(5)...); !errors.Is(err, syscall.EFBIG) {
			return errors.Join(fmt.Errorf("with room for %d bytes, want EFBIG", room), err)
		}
		if err := errors.Join(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual), l.Append(events(1)...)); err != nil {
			return err
		}
	}
	return l.Close()
}

func TestShortWriteLeavesTheChainWhole(t *testing.T) {
	x := signedFixture(t, 2)
	check(t, x.child("full").Run())
	x.wantWhole(5)
}
