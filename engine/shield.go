package engine

import (
	"os"

	"parallax/engine/internal/covered"
	"parallax/engine/internal/pipeline"
	"parallax/ipc"
	"parallax/shield"
)

// shielding is what a daemon's pipeline is made from. The lock of the settings guards it.
type shielding struct {
	files     covered.Files
	policies  policies
	preset    string // in force, which one that could not be audited is not
	evaluator evaluator
}

// openPipeline refuses an invalid policy: the default in its place would allow what it denies.
func (e *engine) openPipeline(s *settings) error {
	d := e.daemon
	d.files.Root, d.files.Top = e.dir, s.top
	if err := d.policies.load(s); err != nil {
		return err
	}
	d.pipeline = pipeline.New(pipeline.Options{Log: e.log, History: e.store, Digest: e.digest})
	return e.appointJudges(s)
}

// appointJudges audits a change of policy, and puts the policy and the settings in force.
// Shield is made anew each time, as it resolves the paths of a policy only once.
func (e *engine) appointJudges(s *settings) (err error) {
	d := e.daemon
	j := &pipeline.Judges{
		Options:  shield.Options{Root: e.dir, Policy: d.policies.merged, Files: &d.files, PID: os.Getpid()},
		Patience: e.config().ApprovalTimeout,
	}
	// A program that lies in the workspace is being worked on, and history has it.
	if self, err := os.Executable(); err == nil && !within(self, e.dir) {
		j.Options.Protected = []string{self}
	}
	if j.Shield, err = shield.New(j.Options); err != nil {
		return invalidPolicy(s.policyFile(false), err)
	} else if err := e.auditPolicies(); err != nil {
		return err
	}
	err = e.refreshEvaluator(s)
	j.Evaluator, j.Key = d.evaluator.Evaluator, d.evaluator.options.Key
	d.pipeline.SetJudges(j)
	d.preset = j.Options.Policy.Preset()
	return err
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
		status.Preset, status.Guarding, status.Waiting = d.preset, d.pipeline.Active(), int32(len(requests))
		if d.evaluator.Evaluator != nil {
			status.Evaluator = d.evaluator.options.Model
		}
		if problem := d.policies.problem; problem != "" {
			status.Problems = append(status.Problems, text(problem+"; what it said before stays in force"))
		}
		if problem := d.evaluator.problem; problem != "" {
			status.Problems = append(status.Problems, text("Tier 2 is off, so its escalations come to you: "+problem))
		}
		return nil
	})
}
