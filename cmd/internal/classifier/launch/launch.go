// Package launch runs a sidecar for a short while, on a socket of its own: for set-up's proof,
// the benchmark and tests. The engine has its own way, which confines and restarts one.
package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"parallax/cmd/internal/classifier/server"
)

// A Sidecar is a running parallax-classifier.
type Sidecar struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
	stderr bytes.Buffer
	ended  chan struct{}
	err    error // of the process, once it has ended
}

// Start runs program, and returns once it is ready.
func Start(ctx context.Context, program string, args ...string) (*Sidecar, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	socket, err := listener.File()
	listener.Close()
	if err != nil {
		return nil, err
	}
	s := &Sidecar{
		cmd: exec.Command(program, append([]string{"--listen", "fd:3"}, args...)...),
		url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{}},
		ended: make(chan struct{}),
	}
	s.cmd.ExtraFiles, s.cmd.Stderr = []*os.File{socket}, &s.stderr
	err = s.cmd.Start()
	socket.Close()
	if err != nil {
		return nil, err
	}
	go func() {
		s.err = s.cmd.Wait()
		close(s.ended)
	}()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for s.call(ctx, http.MethodGet, "/health", nil, &struct{}{}) != nil {
		select {
		case <-s.ended:
			return nil, fmt.Errorf("the sidecar ended (%s): %s", s.cmd.ProcessState, strings.TrimSpace(s.stderr.String()))
		case <-ctx.Done():
			_ = s.Stop() // why it never answered matters more
			return nil, fmt.Errorf("waiting for the sidecar: %w", ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return s, nil
}

// PID is the sidecar's process id.
func (s *Sidecar) PID() int { return s.cmd.Process.Pid }

// Classify asks about one text.
func (s *Sidecar) Classify(ctx context.Context, text string) (server.Answer, error) {
	var answer server.Answer
	body, err := json.Marshal(map[string]string{"text": text})
	if err == nil {
		err = s.call(ctx, http.MethodPost, "/classify", body, &answer)
	}
	return answer, err
}

func (s *Sidecar) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(body))
	}
	return json.Unmarshal(body, answer)
}

// Stop ends the sidecar, and reports if it did not exit cleanly.
func (s *Sidecar) Stop() error {
	s.client.CloseIdleConnections()
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	defer time.AfterFunc(10*time.Second, func() { _ = s.cmd.Process.Kill() }).Stop()
	<-s.ended
	return s.err
}
