package engine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/config"
	"parallax/engine/internal/covered"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sidecar"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

// shielding is what a daemon's pipeline is made from. The lock of the settings guards it.
type shielding struct {
	files     covered.Tree
	judgedAt  atomic.Pointer[string] // the workspace's path, as Shield has it
	policies  policies
	preset    string // in force, which one that could not be audited is not
	evaluator evaluator
	sidecar   *sidecar.Manager // nil if the classifier is off
	pathRules string           // tells when they have changed
}

// openPipeline refuses an invalid policy: the default in its place would allow what it denies.
func (e *engine) openPipeline(s *settings) error {
	d := e.daemon
	d.files.Top = e.top
	if err := d.policies.load(s); err != nil {
		return err
	}
	d.pipeline = pipeline.New(pipeline.Options{
		Log: e.log, Observe: d.tallyRefusal, History: e.store, Digest: e.digest,
		AnyConfined: d.actors.AnyConfined, Cut: d.cutConnections, ReadFile: e.readSmall,
	})
	return e.appointJudges(s)
}

// appointJudges audits a change of policy, and puts the policy and the settings in force.
// Shield is made anew each time, as it resolves the paths of a policy only once.
func (e *engine) appointJudges(s *settings) (err error) {
	d, flow := e.daemon, e.config().Flow
	files := d.files.At(s.dir)
	j := &pipeline.Judges{
		Options:  shield.Options{Root: s.dir, Policy: d.policies.merged, Files: files, PID: os.Getpid(), Classifier: e.refreshClassifier()},
		Patience: e.config().ApprovalTimeout,
		Flow:     pipeline.Flow{Labels: flow.Labels, Table: flow.Table, AuditOnly: flow.Mode == config.AuditOnly},
	}
	j.Memory = memory.NewFiles(s.dir, e.config().Memory, files.Readlink)
	// A program that lies in the workspace is being worked on, and history has it.
	if self, err := os.Executable(); err == nil && !fspath.Within(self, s.dir) {
		j.Options.Protected = []string{self}
	}
	if j.Shield, err = shield.New(j.Options); err != nil {
		return invalidPolicy(s.policyFile(false), err)
	} else if err := e.auditPolicies(); err != nil {
		return err
	} else if err := e.recordMove(s.dir); err != nil {
		return err
	}
	err = e.refreshEvaluator(s)
	chatKey, _ := readKey(s, e.config().Chat.Endpoint) // a chat says what is wrong with it
	j.Evaluator, j.Keys = d.evaluator.Evaluator, []string{d.evaluator.options.Key, chatKey}
	d.pipeline.SetJudges(j)
	d.judgedAt.Store(&files.Root)
	d.preset = j.Options.Policy.Preset()
	return errors.Join(err, e.reconsiderPaths())
}

// reconsiderPaths has the kernel forget files that sessions may no longer share, if
// the labels, the memory files, the policy or the path have changed.
func (e *engine) reconsiderPaths() error {
	d := e.daemon
	former := d.pathRules
	d.pathRules = fmt.Sprint(*d.judgedAt.Load(), d.policies.audited, e.config().Flow.Labels, e.config().Memory)
	if former == "" || former == d.pathRules {
		return nil
	}
	d.serving.RLock()
	defer d.serving.RUnlock()
	if d.mount == nil {
		return nil
	}
	return d.mount.RefreshIsolation()
}

// readSmall reads a regular file of the covered tree, and never waits for a pipe.
func (e *engine) readSmall(name string) ([]byte, error) {
	const limit = 4 << 20
	file, err := e.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, errors.Join(err, fmt.Errorf("%s is not a file of at most 4 MiB", name))
	}
	return io.ReadAll(file)
}

// shieldStatus says what is in force, or without a daemon what the files would put in force.
func (e *engine) shieldStatus() (*ipc.ShieldStatus, error) {
	status := &ipc.ShieldStatus{}
	return status, e.withSettings(func(s *settings) error {
		d := e.daemon
		if d == nil {
			var p policies
			if err := p.load(s); err != nil {
				status.Problems = []string{text(err.Error() + "; it cannot be mounted until that is mended")}
			} else {
				status.Preset = p.merged.Preset()
			}
			return nil
		}
		requests, _ := d.pipeline.Waiting()
		status.Preset, status.Guarding, status.Waiting = d.preset, d.pipeline.Guarding(), int32(len(requests))
		status.Intents = d.pipeline.Proposed()
		if d.evaluator.Evaluator != nil {
			status.Evaluator = d.evaluator.options.Model
		}
		if problem := d.policies.problem; problem != "" {
			status.Problems = append(status.Problems, text(problem+"; what it said before stays in force"))
		}
		if problem := d.evaluator.problem; problem != "" {
			status.Problems = append(status.Problems, text("Tier 2 is off, so its escalations come to you: "+problem))
		}
		if d.sidecar != nil {
			var problem string
			status.Classifier, problem = d.sidecar.State()
			if problem != "" {
				status.Problems = append(status.Problems, text("the classifier is down, so only the rules look for prompt injection: "+problem))
			}
		}
		return nil
	})
}
