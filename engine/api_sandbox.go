package engine

import (
	"context"
	"net"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"parallax/engine/internal/hosts"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/proc"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

const (
	eventSandboxStarted = "sandbox.started"
	eventSandboxFailed  = "sandbox.failed"
	eventSandboxExited  = "sandbox.exited"
)

type attestedData struct {
	Command  string   `json:"command"`
	ABI      int32    `json:"abi"`
	Network  string   `json:"network"`
	Hosts    []string `json:"hosts,omitempty"`
	Read     []string `json:"read,omitempty"`
	Write    []string `json:"write,omitempty"`
	Held     []string `json:"held"`
	Breached []string `json:"breached,omitempty"`
}

type exitedData struct {
	Code    int32    `json:"code"`
	Killed  int32    `json:"killed,omitempty"`
	Altered []string `json:"altered,omitempty"`
}

// listed makes names fit for an entry.
func listed(names [][]byte) (all []string) {
	for _, name := range first(names, maxListed) {
		all = append(all, shield.Redact(text(string(name))))
	}
	return all
}

func (s *server) OpenSandbox(request *ipc.OpenSandboxRequest, stream grpc.ServerStreamingServer[ipc.SandboxSession]) error {
	socketDir := filepath.Clean(string(request.SocketDir))
	if !filepath.IsAbs(socketDir) || fspath.Within(socketDir, s.path()) { // the daemon must never wait for its own mount
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the session's socket must lie outside the workspace", Hint: "set TMPDIR to a directory outside it"}
	}
	var b *sandbox
	var reply *ipc.SandboxSession
	var token ipc.Token
	var ended <-chan struct{}
	err := s.withPipeline(func(p *pipeline.Pipeline) (err error) {
		if err := s.checkStore(); err != nil {
			return err
		}
		settings := s.config().Sandbox
		if b, err = newSandbox(request, settings); err != nil {
			return err
		}
		if b.name, token, err = p.Open(request.Name, pipeline.Manner{OTR: b.otr, Confined: true}); err != nil {
			return err
		}
		reply, err = s.openSandbox(b, token, socketDir, settings)
		if err == nil {
			ended, err = p.Ended(b.name)
		}
		return err
	})
	if err == nil {
		err = stream.Send(reply)
	}
	if err == nil {
		select {
		case <-ended:
		case <-s.closing.Done():
		case <-stream.Context().Done():
		}
	}
	if token != "" {
		s.endSandbox(b)
		_ = s.withPipeline(func(p *pipeline.Pipeline) error { // a closing engine ends it too
			if p.SessionOf(token) == "" {
				return nil
			}
			return p.EndSession(b.name, `its "parallax run" went away`)
		})
	}
	return err
}

// withSandbox is use, for work on an open confined session.
func (s *server) withSandbox(name string, work func(*sandbox) error) error {
	return s.withPipeline(func(*pipeline.Pipeline) error {
		b, err := s.sandbox(name)
		if err != nil {
			return err
		}
		return work(b)
	})
}

func (s *server) Attest(_ context.Context, request *ipc.AttestRequest) (*ipc.AttestReply, error) {
	return &ipc.AttestReply{}, s.withSandbox(request.Session, func(b *sandbox) error {
		const maxCommand = 2048
		data := attestedData{
			Command: string(first([]rune(proc.Masked(listed(request.Command))), maxCommand)),
			ABI:     request.Abi, Network: b.network, Read: listed(request.Read), Write: listed(request.Write),
			Held: request.Held, Breached: request.Breached,
		}
		for _, pattern := range first(b.hosts, maxListed) {
			data.Hosts = append(data.Hosts, pattern.String())
		}
		if len(request.Breached) == 0 {
			return s.recordFor(b, eventSandboxStarted, data)
		}
		if err := s.recordFor(b, eventSandboxFailed, data); err != nil {
			return err
		}
		return failure("the command was not started; report this, with your kernel's version",
			"the sandbox did not hold against these probes: %s", strings.Join(request.Breached, ", "))
	})
}

func (s *server) Reach(_ context.Context, request *ipc.ReachRequest) (*ipc.ReachReply, error) {
	const maxTarget = 256
	return &ipc.ReachReply{}, s.withSandbox(request.Session, func(b *sandbox) error {
		target := string(first(request.Target, maxTarget))
		switch request.Kind {
		case refusedNetwork:
			host, port, _ := net.SplitHostPort(target)
			if err := s.judgeConnection(b, hosts.Fold(host), port); err != nil {
				return &ipc.Error{Code: codes.PermissionDenied, Message: err.Error()}
			}
			return nil
		case refusedSocket:
			remedy := ""
			if filepath.IsAbs(target) {
				remedy = "--write " + quote(target)
			}
			s.refuseReach(b, refusedSocket, target, remedy, "")
		case refusedSignal:
			s.refuseReach(b, refusedSignal, target, "", "")
		default:
			return &ipc.Error{Code: codes.InvalidArgument, Message: "the kind must be network, socket or signal"}
		}
		return &ipc.Error{Code: codes.PermissionDenied, Message: "it lies outside the sandbox"}
	})
}

func (s *server) CloseSandbox(_ context.Context, request *ipc.CloseSandboxRequest) (summary *ipc.SandboxSummary, err error) {
	err = s.withSandbox(request.Session, func(b *sandbox) (err error) {
		p := s.daemon.pipeline
		p.Flush()
		s.endSandbox(b)
		if summary, err = s.changesOf(b); err != nil {
			return err
		}
		b.mu.Lock()
		for _, refusal := range b.refusals {
			summary.Refusals = append(summary.Refusals, proto.CloneOf(refusal))
		}
		b.mu.Unlock()
		exited := exitedData{request.ExitCode, request.Killed, listed(request.Altered)}
		if err := p.Note(b.name, eventSandboxExited, exited); err != nil {
			return err
		}
		return p.EndSession(b.name, "its command ended")
	})
	return summary, err
}
