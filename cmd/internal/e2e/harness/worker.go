package harness

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"parallax/cmd/internal/e2e/worker"
)

// Worker is a process that performs operations on request. It leads a process
// group, so history takes it for one command.
type Worker struct {
	Name string // appears in its command line
	PID  int

	w     *Workspace
	cmd   *exec.Cmd
	stdin io.Closer
	ops   *gob.Encoder
	reply *gob.Decoder
}

// Worker starts a worker in the project. Unmount stops it.
func (w *Workspace) Worker() *Worker {
	w.t.Helper()
	return w.WorkerIn(w.Dir)
}

// WorkerIn is like Worker in another directory.
func (w *Workspace) WorkerIn(dir string) *Worker {
	w.t.Helper()
	w.started++
	p := &Worker{Name: fmt.Sprintf("w%04d", w.started), w: w}
	p.cmd = exec.Command(worker.Command, p.Name, dir)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = w.Scratch, w.Env, os.Stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := p.cmd.StdinPipe()
	w.Check(err)
	stdout, err := p.cmd.StdoutPipe()
	w.Check(err)
	w.Check(p.cmd.Start())
	p.PID, p.stdin, p.ops, p.reply = p.cmd.Process.Pid, stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	w.workers = append(w.workers, p)

	// Once it answers, it is inside dir.
	p.Must(worker.Op{Kind: worker.Umask, Mode: 0o022})
	return p
}

// Do performs an operation that may fail. Any one goroutine may call it.
func (p *Worker) Do(op worker.Op) (result worker.Result) {
	err := p.ops.Encode(op)
	if err == nil {
		err = p.reply.Decode(&result)
	}
	if err != nil {
		p.w.t.Errorf("worker %s was lost during %v: %v", p.Name, op, err)
		return worker.Result{Errno: syscall.ECHILD}
	}
	p.w.progress()
	return result
}

// Must performs operations that must succeed, and returns the last one's value.
func (p *Worker) Must(ops ...worker.Op) (value string) {
	p.w.t.Helper()
	for _, op := range ops {
		result := p.Do(op)
		if result.Errno != 0 {
			p.w.t.Fatalf("%v: %v", op, result)
		}
		value = result.Value
	}
	return value
}

// Refused fails the test unless the operation fails with errno.
func (p *Worker) Refused(errno syscall.Errno, op worker.Op) {
	p.w.t.Helper()
	if result := p.Do(op); result.Errno != errno {
		p.w.t.Errorf("%v: %v, want %v", op, result, errno)
	}
}

// Stop lets the worker exit with whatever it holds, and waits for that. It does
// nothing to a worker that has stopped.
func (p *Worker) Stop() {
	p.w.t.Helper()
	if i := slices.Index(p.w.workers, p); i >= 0 {
		p.w.workers = slices.Delete(p.w.workers, i, i+1)
		p.stdin.Close()
		if err := p.cmd.Wait(); err != nil {
			p.w.t.Errorf("worker %s: %v", p.Name, err)
		}
	}
}

func (p *Worker) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// Hold is the operation that opens a file and keeps it in slot 1.
func Hold(path string, flags int) worker.Op {
	return worker.Op{Kind: worker.Open, Path: path, Flags: flags, Slot: 1}
}
