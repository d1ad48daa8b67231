package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
)

const (
	eventConfig = "config"

	// auditedName is a file of the state directory with the settings as the audit log
	// has them. It spares each start a search of the whole log.
	auditedName = "settings.json"
)

type configData struct {
	Key    string        `json:"key"`
	Old    string        `json:"old"`
	New    string        `json:"new"`
	Origin config.Origin `json:"origin"`
}

// ParseDuration reads forms such as 0, 90s, 30m, 1h30m, 1.5d and 2w.
func ParseDuration(text string) (time.Duration, error) { return config.ParseDuration(text) }

// settings are in force only once they are audited. So: file, audit log, store.
type settings struct {
	inForce atomic.Pointer[config.Config]
	changed atomic.Pointer[chan struct{}] // closed once other settings are in force

	mu              sync.Mutex // held to read or write the files, and guards the rest
	dir             string     // the workspace, as the files have it
	user, workspace layer
	audited         map[string]string
	stopWatching    func()
}

// A layer is a file, and what it said when it was last valid.
type layer struct {
	config.Layer
	file    config.File
	problem string // the last that was logged
}

// config returns the settings in force, once history is open. It is safe for concurrent use.
func (e *engine) config() *config.Config { return e.settings.inForce.Load() }

// configChanged returns a channel that is closed once the settings have changed. Take it before config.
func (e *engine) configChanged() <-chan struct{} { return *e.settings.changed.Load() }

// policy is config, as the store takes it.
func (e *engine) policy() cow.Policy {
	c := e.config()
	return cow.Policy{
		Strict: c.Durability == config.Strict, MaxSnapshots: c.MaxSnapshots, MaxAge: c.MaxAge, MaxSize: c.MaxSize,
		MinAge: c.MinAge, Regenerable: c.Regenerable,
	}
}

// withSettings runs work with the files to itself.
func (e *engine) withSettings(work func(*settings) error) error {
	s := &e.settings
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := e.path()
	if dir != s.dir {
		s.dir = dir
		cover := config.Cover{Path: dir, Dir: e.top}
		s.user.file, s.workspace.file = config.UserFile(cover), config.WorkspaceFile(cover, cow.FolderName)
	}
	return work(s)
}

func (s *settings) merged() *config.Config {
	c := config.Merge(s.user.Layer, s.workspace.Layer)
	return &c
}

func (l *layer) load() error {
	loaded, err := l.file.Load()
	if err != nil {
		return invalidFile(l.file, err)
	}
	l.Layer, l.problem = loaded, ""
	return nil
}

func invalidFile(file config.File, err error) error {
	if file.Origin == config.User {
		return failure(`"parallax config edit --user" mends it`, "%v", err)
	}
	return failure(`"parallax config edit" mends it`, "%v", err)
}

// readSettings refuses an invalid file: the defaults in its place could drop history that it keeps.
func (e *engine) readSettings(s *settings) error {
	for name, template := range map[string][]byte{config.FileName: config.Template(), policy.FileName: []byte(policy.Template)} {
		if _, err := e.folder.Root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			if err := e.folder.Root.WriteFile(name, template, 0o600); err != nil {
				return err
			}
		}
	}
	if err := s.user.load(); err != nil {
		return err
	}
	return s.workspace.load()
}

// enforce audits what has changed, and puts it in force.
func (e *engine) enforce(s *settings) error {
	remembered := true
	if s.audited == nil {
		var err error
		if s.audited, remembered, err = e.lastAudited(); err != nil {
			return err
		}
	}
	next, values := s.merged(), map[string]string{}
	var events []audit.Event
	for _, setting := range next.Settings {
		values[setting.Key] = setting.Value
		if old := s.audited[setting.Key]; old != setting.Value {
			events = append(events, audit.Event{Type: eventConfig, Data: configData{setting.Key, old, setting.Value, setting.Origin}})
		}
	}
	if len(events) > 0 {
		// Whatever interrupts us now, the next start asks the log itself.
		if err := e.state().Remove(auditedName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := e.record(events...); err != nil {
			return err
		}
	}
	s.audited = values
	if len(events) > 0 || !remembered {
		data, _ := json.Marshal(values)
		_ = e.state().WriteFile(auditedName, data, 0o600) // it only saves time
	}
	s.inForce.Store(next)
	if e.store != nil && len(events) > 0 {
		e.store.SetPolicy(e.policy())
	}
	if former := s.changed.Load(); former == nil || len(events) > 0 {
		s.changed.Store(new(make(chan struct{})))
		if former != nil {
			close(*former)
		}
	}
	return nil
}

// lastAudited returns the settings as the audit log has them, which starts from the defaults.
func (e *engine) lastAudited() (values map[string]string, remembered bool, err error) {
	values = map[string]string{}
	for _, setting := range config.Merge(config.Layer{}, config.Layer{}).Settings {
		values[setting.Key] = setting.Value
	}
	var saved map[string]string
	isNew := slices.ContainsFunc(e.events, func(event audit.Event) bool { return event.Type == eventCreated })
	if data, err := e.state().ReadFile(auditedName); err == nil && !isNew && json.Unmarshal(data, &saved) == nil {
		maps.Copy(values, saved)
		return values, true, nil
	}
	err = audit.Read(context.Background(), e.auditPlace(), audit.Filter{Types: []string{eventConfig}}, false, func(entry audit.Entry) error {
		var data configData
		if json.Unmarshal(entry.Data, &data) == nil {
			values[data.Key] = data.New
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return values, false, nil
}

// reload needs history open. A file that is invalid goes on saying what it said.
func (e *engine) reload(s *settings) error {
	if err := e.putBackSettings(); err != nil {
		return err
	}
	for _, l := range []*layer{&s.user, &s.workspace} {
		if err := l.load(); err != nil && err.Error() != l.problem {
			l.problem = err.Error()
			slog.Warn("a file of settings is not valid, so its earlier ones stay in force", "cause", err)
		}
	}
	_ = e.keepSpareSettings() // opening has warned, if links cannot be made here
	if err := e.enforce(s); err != nil {
		return err
	}
	return e.reloadPolicy(s)
}

func (e *engine) keepSpareSettings() error {
	return errors.Join(e.folder.KeepSpare(config.FileName), e.folder.KeepSpare(policy.FileName))
}

// putBackSettings undoes the removal of the workspace's files, as opening history does.
func (e *engine) putBackSettings() error {
	if err := e.checkStore(); err != nil { // it may be that rm is still at work
		return err
	}
	_, noSettings := e.folder.Root.Lstat(config.FileName)
	if _, noPolicy := e.folder.Root.Lstat(policy.FileName); noSettings == nil && noPolicy == nil {
		return nil
	}
	if err := e.undoGitClean(); err != nil {
		return err
	}
	_, err := e.folder.PutBack(config.FileName, policy.FileName)
	return err
}

// watchSettings reloads the files whenever they change, until closeSettings.
func (e *engine) watchSettings(s *settings) error {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		config.Watch(ctx, func() {
			if err := e.withSettings(e.reload); err != nil {
				slog.Error("changed settings could not be put in force", "cause", err)
			}
		}, e.watchedFiles)
	})
	s.stopWatching = func() { cancel(); running.Wait() }
	return nil
}

// watchedFiles end with the workspace itself, as paths in the policy mean other files once it has moved.
func (e *engine) watchedFiles() (files []config.File) {
	_ = e.withSettings(func(s *settings) error { // it cannot fail
		files = []config.File{s.user.file, s.workspace.file, s.policyFile(true), s.policyFile(false), s.workspace.file.Elsewhere(s.dir + "/.")}
		return nil
	})
	return files
}

func (e *engine) closeSettings() {
	s := &e.settings
	if s.stopWatching != nil {
		s.stopWatching()
	}
}
