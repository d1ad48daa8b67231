// Package sidecar owns the life of the classifier's process: finding or starting it,
// watching its health, starting it again, and stopping it.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"parallax/shield"
)

const (
	firstBackOff = 250 * time.Millisecond
	maxBackOff   = 30 * time.Second
	steady       = time.Minute // after so long, a failure counts as the first

	startTimeout  = time.Minute
	checkInterval = 10 * time.Second
	checkTimeout  = 5 * time.Second
	secondTry     = time.Second
)

// Options say where a sidecar listens, and how to start one.
type Options struct {
	Address string // HOST:PORT, or unix:PATH
	// Command returns the arguments with which this program confines itself, and becomes the sidecar.
	Command func() ([]string, error)
	// Usable fails for a path that must not be touched.
	Usable func(path string) error
	// Up and Down are told each change of state, and each new cause.
	Up   func(address string, pid int)
	Down func(problem string)
}

// A Manager keeps a sidecar up. It is a shield.Classifier, and safe for concurrent use.
type Manager struct {
	Options
	state     atomic.Pointer[state]
	tried     chan struct{} // closed once the first start has had its outcome
	noteTried func()
	doubted   chan struct{} // a request has failed
	stop      context.CancelFunc
	stopped   chan struct{}
}

type state struct {
	client  *shield.ClassifierClient // nil while it is down
	problem string
}

// Start returns at once.
func Start(options Options) *Manager {
	m := &Manager{Options: options, tried: make(chan struct{}), doubted: make(chan struct{}, 1), stopped: make(chan struct{})}
	m.noteTried = sync.OnceFunc(func() { close(m.tried) })
	m.state.Store(&state{})
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	go m.run(ctx)
	return m
}

// Stop returns once a sidecar that was started here has ended. One that was found stays.
func (m *Manager) Stop() {
	m.stop()
	<-m.stopped
}

// State is "starting", "up" or, with the reason, "down".
func (m *Manager) State() (name, problem string) {
	switch s := m.state.Load(); {
	case s.client != nil:
		return "up", ""
	case s.problem != "":
		return "down", s.problem
	}
	return "starting", ""
}

// Classify waits for the first start, so that a session that has just mounted is not let off.
func (m *Manager) Classify(ctx context.Context, from shield.Type, text string) (bool, error) {
	select {
	case <-m.tried:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	s := m.state.Load()
	if s.client == nil {
		return false, errors.New("it is down: " + s.problem)
	}
	injection, err := s.client.Classify(ctx, from, text)
	if err != nil {
		select {
		case m.doubted <- struct{}{}:
		default:
		}
	}
	return injection, err
}

func (m *Manager) run(ctx context.Context) {
	defer close(m.stopped)
	defer m.noteTried()
	for backOff := firstBackOff; ; backOff = min(2*backOff, maxBackOff) {
		began := time.Now()
		problem := m.serve(ctx).Error()
		if before := m.state.Swap(&state{problem: problem}); ctx.Err() != nil {
			return
		} else if before.problem != problem {
			m.Down(problem)
		}
		m.noteTried()
		if time.Since(began) > steady {
			backOff = firstBackOff
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backOff):
		}
	}
}

// serve returns why the sidecar that it has found or started is no longer of use.
func (m *Manager) serve(ctx context.Context) error {
	network, address := "tcp", m.Address
	if path, local := strings.CutPrefix(address, "unix:"); local {
		network, address = "unix", path
	}
	if err := m.Usable(address); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	pid := 0
	if !listening(ctx, network, address) {
		p, err := m.spawn(network, address, cancel)
		if err != nil {
			return err
		}
		defer p.end()
		address, pid = p.address, p.pid
	}
	client := shield.NewClassifierClient(network, address)
	if err := awaitReady(ctx, client); err != nil {
		return fmt.Errorf("no sidecar is ready at %s: %w", address, err)
	}
	m.Up(address, pid)
	m.state.Store(&state{client: client})
	m.noteTried()
	return m.watch(ctx, client)
}

// awaitReady waits for a sidecar that is loading its model, but for no other kind of server.
func awaitReady(ctx context.Context, client *shield.ClassifierClient) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it took too long"))
	defer cancel()
	for {
		err := client.Health(ctx)
		if err == nil {
			_, err = client.Classify(ctx, shield.MemoryWrite, "Ready?")
		}
		if err == nil {
			return nil
		}
		// A process that has just ended has more to say than its socket.
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
		if !errors.Is(err, shield.ErrClassifierLoading) {
			return err
		}
	}
}

// watch gives a sidecar that seems unwell a second try.
func (m *Manager) watch(ctx context.Context, client *shield.ClassifierClient) error {
	check := func() error {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return client.Health(ctx)
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-m.doubted:
		case <-time.After(checkInterval):
		}
		if check() == nil {
			continue
		}
		// A process's socket closes before its end is known, and that says more.
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(secondTry):
		}
		if err := check(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("the sidecar has stopped answering: %w", err)
		}
	}
}
