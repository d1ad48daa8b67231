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
	"parallax/internal/fspath"
	"parallax/ipc"
)

// A trial is one attempt to confine a helper, with one set of means.
type trial struct {
	*run
	means   means
	plan    *plan
	view    *view
	broker  *broker
	wrapper string // the folder of git's, if there is no listener
	control *os.File
	in      *gob.Decoder
	out     *gob.Encoder
	undo    []func()
}

// start returns once a helper has become the command. It does without the means that the
// machine turns out to lack. end is to be called when the session is over.
func (r *run) start(ctx context.Context, child *supervisor, p *plan, setup *agents.Setup) (end func(), err error) {
	for m := r.means; ; {
		t := &trial{run: r, means: m, plan: p.clone()}
		if err = m.suffice(); err == nil {
			err = t.start(ctx, child, setup)
		}
		if err == nil {
			return t.end, nil
		}
		child.abort()
		t.end()
		switch missing, _ := errors.AsType[lack](err); {
		case missing.what == lacksNamespaces && m.Namespaces:
			m.Namespaces = false
		case missing.what == lacksListener && m.Listener:
			m.Listener = false
		default:
			return nil, err
		}
	}
}

func (t *trial) end() {
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
}

func (t *trial) start(ctx context.Context, child *supervisor, setup *agents.Setup) error {
	if err := t.prepare(ctx); err != nil {
		return err
	}
	targets, err := makeCanaries(t.plan.sealed[0], t.means)
	defer targets.remove()
	if err != nil {
		return fmt.Errorf("make the targets of the probes: %w", err)
	}
	if err := t.spawnHelper(child, t.withWrapper(t.environment(setup.Env...)), targets.dir); err != nil {
		return err
	}
	defer t.control.Close()
	probed, err := t.confineHelper(helperConfig{setup.Command, t.session.Tag, t.means, t.OTR, t.view, t.broker.proxy, targets.canaries})
	if err != nil {
		return err
	}
	return t.release(ctx, probed)
}

// prepare adds to the plan what stands in for the means that are missing.
func (t *trial) prepare(ctx context.Context) (err error) {
	if err := t.wrapGit(ctx); err != nil {
		t.Notice("a git command that meets a guarded file may stop half way: " + err.Error())
	}
	if t.means.Namespaces {
		if err := t.prepareView(); err != nil {
			return err
		}
	} else {
		t.openSharedMemory()
	}
	var tmp *sharedTmp
	if !t.means.Namespaces && t.means.Listener && !t.OTR && !t.plan.mayWrite(fspath.Resolve("/tmp")) {
		if tmp, err = newSharedTmp(t.plan, fspath.Resolve("/tmp"), t.Workspace); err != nil {
			t.Notice("the session cannot use /tmp: " + err.Error())
		}
	}
	t.undo = append(t.undo, t.plan.pinOwned())
	t.broker = t.newBroker(ctx, tmp)
	t.undo = append(t.undo, func() {
		if err := t.broker.close(t.Notice); err != nil {
			t.Notice(err.Error())
		}
	})
	return nil
}

func (t *trial) prepareView() error {
	covers, err := t.covers(t.plan, t.means)
	if err != nil {
		return err
	} else if tmp := fspath.Resolve("/tmp"); t.means.Listener && !isCovered(tmp, covers) && !t.plan.opens(tmp) {
		return lack{lacksNamespaces, errors.New("/tmp cannot be covered")} // and the broker can stand in
	} else if !isCovered(fspath.Resolve(sharedMemory), covers) {
		t.openSharedMemory()
	}
	t.means.PartOfWorkspace = len(t.partlyOpen(t.plan)) > 0
	t.means.OpenedInTmp = slices.ContainsFunc(t.plan.grants, func(g grant) bool {
		return g.dir && (g.access == read || g.access == write) && isCovered(g.path, covers)
	})
	t.view, err = newView(t.plan, covers, t.Workspace, t.GitWorkspace)
	return err
}

func (t *trial) openSharedMemory() {
	if t.OTR {
		t.plan.addDefaults(read, sharedMemory)
	} else {
		t.plan.addDefaults(write, sharedMemory)
	}
}

func (t *trial) spawnHelper(child *supervisor, env []string, canaries *os.File) error {
	ruleset, err := t.plan.ruleset(t.means.ABI, t.means.closesPorts())
	if err != nil {
		return err
	}
	defer ruleset.Close()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ends[1])
	t.control = os.NewFile(uintptr(ends[0]), "control")
	t.in, t.out = gob.NewDecoder(t.control), gob.NewEncoder(t.control)
	files := []uintptr{0, 1, 2, controlFD: uintptr(ends[1]), rulesetFD: ruleset.Fd(), canariesFD: canaries.Fd()}
	err = child.spawn(t.self, append([]string{os.Args[0]}, t.HelperArgs...), env, files, t.means.namespaces())
	if err == nil {
		return nil
	} else if t.means.Namespaces {
		err = lack{lacksNamespaces, err}
	}
	return errors.Join(fmt.Errorf("start the sandbox's helper: %w", err), t.control.Close())
}

// confineHelper returns what came of the helper's probes.
func (t *trial) confineHelper(c helperConfig) (probed report, err error) {
	if err = t.out.Encode(c); err == nil {
		err = receiveDescriptor(t.control, t.serve)
	}
	if err == nil {
		err = t.in.Decode(&probed)
	}
	switch {
	case err != nil:
		return probed, fmt.Errorf("the sandbox's helper ended early: %w", err)
	case probed.Lacks != "":
		return probed, lack{probed.Lacks, errors.New(probed.Failure)}
	case probed.Failure != "":
		return probed, failure("the command was not started; a container or another sandbox around parallax may be in the way", "cannot %s", probed.Failure)
	}
	return probed, nil
}

// serve takes the helper's seccomp listener, or else its stand-in for the proxy.
func (t *trial) serve(fd int) error {
	if t.means.Listener {
		go t.broker.serve(fd)
		return nil
	}
	stop, err := relay(fd, t.session.Proxy)
	if err == nil {
		t.undo = append(t.undo, stop)
	}
	return err
}

// release lets the helper become the command, once the engine has recorded that every probe was refused.
func (t *trial) release(ctx context.Context, probed report) error {
	_, err := t.engine.Attest(ctx, &ipc.AttestRequest{
		Session: t.session.Name, Command: asBytes(t.Command), Abi: int32(t.means.ABI), Held: probed.Held, Breached: probed.Breached,
		Namespaces: t.means.Namespaces, Listener: t.means.Listener,
		Read: asBytes(slices.Concat(t.Read, t.session.Read)), Write: asBytes(t.namedWrites()),
	})
	if err != nil {
		return err
	}
	if gaps := t.means.gaps(); gaps != "" {
		t.Notice(gaps)
	}
	t.tellOfClosedSettings()
	t.broker.probed.Store(true)
	var last report
	if err := t.out.Encode(true); err != nil {
		return err
	} else if err := t.in.Decode(&last); !errors.Is(err, io.EOF) {
		return failure("if it needs files outside the usual places, name them with --read", "cannot start the command: %s", last.Failure)
	}
	return nil
}

// receiveDescriptor passes the helper's descriptor to take, if it sends one.
func receiveDescriptor(control *os.File, take func(fd int) error) error {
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
	if err != nil {
		return err
	}
	return take(fds[0])
}
