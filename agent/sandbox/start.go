package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/agent/agents"
	"parallax/ipc"
)

// start returns once the helper has become the command, which it does only after the
// engine has recorded that every probe was refused.
func (r *run) start(ctx context.Context, child *supervisor, p *plan, setup *agents.Setup) error {
	control, err := r.spawnHelper(child, p, r.environment(setup.Env...))
	if err != nil {
		return err
	}
	defer control.Close()
	targets, remove, err := makeCanaries(p.sealed[0], r.restricted())
	defer remove()
	if err != nil {
		return fmt.Errorf("make the targets of the probes: %w", err)
	}
	in, out := gob.NewDecoder(control), gob.NewEncoder(control)
	if err := out.Encode(helperConfig{setup.Command, r.session.Tag, r.abi, r.restricted(), r.OTR, targets}); err != nil {
		return fmt.Errorf("the sandbox's helper ended early: %w", err)
	}
	b := r.newBroker(ctx, p)
	if err := receiveListener(control, b.serve); err != nil {
		return fmt.Errorf("the sandbox's helper ended early: %w", err)
	}
	var probed report
	if err := in.Decode(&probed); err != nil {
		return fmt.Errorf("the sandbox's helper ended early: %w", err)
	} else if probed.Failure != "" {
		return failure("the command was not started; a container or another sandbox around parallax may be in the way", "cannot %s", probed.Failure)
	}
	_, err = r.engine.Attest(ctx, &ipc.AttestRequest{
		Session: r.session.Name, Command: asBytes(r.Command), Abi: int32(r.abi), Held: probed.Held, Breached: probed.Breached,
		Read: asBytes(slices.Concat(r.Read, r.session.Read)), Write: asBytes(r.namedWrites()),
	})
	if err != nil {
		return err
	}
	b.probed.Store(true)
	var last report
	if err := out.Encode(true); err != nil {
		return err
	} else if err := in.Decode(&last); !errors.Is(err, io.EOF) {
		return failure("if it needs files outside the usual places, name them with --read", "cannot start the command: %s", last.Failure)
	}
	return nil
}

func (r *run) spawnHelper(child *supervisor, p *plan, env []string) (control *os.File, err error) {
	ruleset, err := p.ruleset(r.abi, r.restricted())
	if err != nil {
		return nil, err
	}
	defer ruleset.Close()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(ends[1])
	control = os.NewFile(uintptr(ends[0]), "control")
	files := []uintptr{0, 1, 2, controlFD: uintptr(ends[1]), rulesetFD: ruleset.Fd()}
	if err := child.spawn(r.self, append([]string{os.Args[0]}, r.HelperArgs...), env, files); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox's helper: %w", err), control.Close())
	}
	return control, nil
}

// receiveListener starts serve on the helper's seccomp listener, if it has one.
func receiveListener(control *os.File, serve func(listener int)) error {
	extra := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(int(control.Fd()), make([]byte, 1), extra, unix.MSG_CMSG_CLOEXEC)
	if err != nil || size == 0 {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(extra[:size])
	if err != nil {
		return err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err == nil {
		go serve(fds[0])
	}
	return err
}
