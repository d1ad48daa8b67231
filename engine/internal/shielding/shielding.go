// Package shielding keeps a daemon's Shield in step with the settings and the policy files. It
// owns the policy in force, the classifier's process and the evaluator of Tier 2.
package shielding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/memory"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/workspace"
	"parallax/internal/fspath"
	"parallax/ipc"
	"parallax/shield"
)

// Options connect a manager.
type Options struct {
	Workspace *workspace.Workspace
	Mount     *mount.Mount
	Pipeline  *pipeline.Pipeline
	// Classifier is the sidecar's program. With JailArgs, this one confines itself and becomes the command that follows.
	Classifier string
	JailArgs   []string
}

// A Manager is safe for concurrent use.
type Manager struct {
	workspace    *workspace.Workspace
	mount        *mount.Mount
	pipeline     *pipeline.Pipeline
	stopWatching func()
	seenAt       atomic.Value // the path at which sessions see a branch, if that is not its own

	mu         sync.Mutex
	policies   policies
	classifier classifier
	evaluator  evaluator
	pathRules  string // tells when the rules about paths have changed
}

// Start gives the pipeline its first configuration, and follows the files until Close.
// It refuses an invalid policy: the default in its place would allow what it denies.
func Start(o Options) (*Manager, error) {
	w := o.Workspace
	m := &Manager{
		workspace: w, mount: o.Mount, pipeline: o.Pipeline,
		policies: policies{workspace: w}, evaluator: evaluator{workspace: w},
		classifier: classifier{workspace: w, program: o.Classifier, jailArgs: o.JailArgs},
	}
	files := w.Dir.Files()
	err := m.policies.Load(files.User, files.Workspace)
	if err == nil {
		err = m.apply(files)
	}
	if err != nil {
		m.classifier.stop()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		config.Watch(ctx, func() {
			if err := m.Reload(); err != nil {
				slog.Error("changed settings could not be put in force", "cause", err)
			}
		}, func() []config.File { return w.Dir.Files().Watched() })
	})
	m.stopWatching = func() { cancel(); watching.Wait() }
	return m, nil
}

// Close stops the classifier. No other call may be running.
func (m *Manager) Close() {
	m.stopWatching()
	m.classifier.stop()
}

// Reload reads the settings and the policies again, and puts them in force.
func (m *Manager) Reload() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.workspace.ReloadSettings(); err != nil {
		return err
	}
	return m.reloadPolicies()
}

// SeeAt has Shield know a branch by its project's path, as its sessions do. With "", it goes by the branch's own again.
func (m *Manager) SeeAt(project string) error {
	m.seenAt.Store(project)
	return m.FollowMove()
}

// root returns the path by which Shield knows the workspace in dir.
func (m *Manager) root(dir string) string {
	project, _ := m.seenAt.Load().(string)
	return cmp.Or(project, dir)
}

// FollowMove has Shield judge by the workspace's present path, before a call that may name it.
func (m *Manager) FollowMove() error {
	if m.pipeline.Config().Options.Root == m.root(m.workspace.Dir.Path()) {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reloadPolicies()
}

func (m *Manager) reloadPolicies() error {
	files := m.workspace.Dir.Files()
	if err := m.policies.reload(files); err != nil {
		return err
	}
	return m.apply(files)
}

// apply audits a change of policy or of path, and puts the policy and the settings in force.
// Shield is made anew each time, as it resolves the paths of a policy only once.
func (m *Manager) apply(files workspace.Files) (err error) {
	root := m.root(files.Dir)
	settings, covered := m.workspace.Settings.Current(), m.mount.Covered(root)
	if root != files.Dir {
		covered.Alias = files.Dir
	}
	c := &pipeline.Config{
		Options: shield.Options{
			Root: root, Policy: m.policies.Merged, Files: covered, PID: os.Getpid(), Classifier: m.classifier.refresh(settings),
		},
		Memory:          memory.NewFiles(root, settings.Memory, m.pipeline.Guard.Folders, covered.Readlink),
		Flow:            pipeline.Flow{Labels: settings.Flow.Labels, Table: settings.Flow.Table, AuditOnly: settings.Flow.Mode == config.AuditOnly},
		ApprovalTimeout: settings.ApprovalTimeout,
	}
	// A program that lies in the workspace is being worked on, and history has it.
	if self, err := os.Executable(); err == nil && !fspath.Within(self, files.Dir) {
		c.Options.Protected = []string{self}
	}
	if c.Shield, err = shield.New(c.Options); err != nil {
		return policy.Invalid(config.Workspace, err)
	}
	if err := m.policies.audit(); err != nil {
		return err
	}
	// The paths in the log can be read only if it tells of a move before Shield follows it.
	if former := m.pipeline.Config(); former != nil && former.Options.Root != root {
		if err := m.workspace.Log.Record(event.Moved(former.Options.Root, root)); err != nil {
			return err
		}
	}
	err = m.evaluator.refresh(files, settings.Evaluator)
	chatKey, _ := readKey(files, settings.Chat.Endpoint) // a chat says what is wrong with it
	c.Evaluator, c.Keys = m.evaluator.current, []string{m.evaluator.options.Key, chatKey}
	m.pipeline.SetConfig(c)

	former := m.pathRules
	m.pathRules = fmt.Sprint(root, m.policies.audited, settings.Flow.Labels, settings.Memory)
	if former != "" && former != m.pathRules {
		err = errors.Join(err, m.mount.RefreshIsolation())
	}
	return err
}

// ChatKey reads the key of the chat's model, and has the pipeline mask it as it is now.
func (m *Manager) ChatKey(endpoint config.Endpoint) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	files := m.workspace.Dir.Files()
	if endpoint.KeyFile != "" && fspath.Within(KeyPath(endpoint), files.Dir) {
		return "", apierror.Failure("move it out, and set chat.key_file again", "the key file %s lies in the workspace, where the agent could read it", KeyPath(endpoint))
	}
	key, err := readKey(files, endpoint)
	if err != nil {
		return "", apierror.Failure("a variable is read when the workspace is mounted; a file in chat.key_file at each chat", "the model's key is missing: %v", err)
	}
	return key, m.apply(files)
}

// Status says what is in force.
func (m *Manager) Status() *ipc.ShieldStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.pipeline.Config()
	requests, _ := m.pipeline.Approvals.Waiting()
	status := &ipc.ShieldStatus{
		Preset: c.Options.Policy.Preset(), Guarding: c.Shield.Guard().Active(), Waiting: int32(len(requests)), Intents: m.pipeline.Proposed.Load(),
	}
	if m.evaluator.current != nil {
		status.Evaluator = m.evaluator.options.Model
	}
	if problem := m.policies.problem; problem != "" {
		status.Problems = append(status.Problems, problem+"; what it said before stays in force")
	}
	if problem := m.evaluator.problem; problem != "" {
		status.Problems = append(status.Problems, "Tier 2 is off, so its escalations come to you: "+problem)
	}
	if m.classifier.sidecar != nil {
		var problem string
		status.Classifier, problem = m.classifier.sidecar.State()
		if problem != "" {
			status.Problems = append(status.Problems, fit.Text("the classifier is down, so only the rules look for prompt injection: "+problem))
		}
	}
	return status
}

// Preview is the Status of an unmounted workspace: it says what the files would put in force.
func Preview(files workspace.Files) *ipc.ShieldStatus {
	var set policy.Set
	if err := set.Load(files.User, files.Workspace); err != nil {
		return &ipc.ShieldStatus{Problems: []string{fit.Error(err) + "; it cannot be mounted until that is mended"}}
	}
	return &ipc.ShieldStatus{Preset: set.Merged.Preset()}
}
