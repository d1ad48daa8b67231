package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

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

// Settings are in force only once they are audited. So a change goes to the file, then to the
// audit log, then to the store.
type Settings struct {
	dir     *Dir
	state   *State
	log     *Log
	inForce atomic.Pointer[config.Config]

	mu              sync.Mutex // held to read or write the files, and guards the rest
	user, workspace layer
	audited         map[string]string
	changed         chan struct{}
	shares          bool // a branch has been made since the workspace was opened
}

// A layer is what a file said when it was last valid.
type layer struct {
	config.Layer
	problem string // the last that was logged
}

func (l *layer) load(file config.File) error {
	loaded, err := file.Load()
	if err != nil {
		return InvalidSettings(file, err)
	}
	l.Layer, l.problem = loaded, ""
	return nil
}

// reload lets a file that is invalid go on saying what it said.
func (l *layer) reload(file config.File) {
	if err := l.load(file); err != nil && err.Error() != l.problem {
		l.problem = err.Error()
		slog.Warn("a file of settings is not valid, so its earlier ones stay in force", "cause", err)
	}
}

// Current returns the settings in force, once history is open.
func (s *Settings) Current() *config.Config { return s.inForce.Load() }

// Changed returns a channel that is closed once other settings are in force. Take it before Current.
func (s *Settings) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// Retention is Current, as the store takes it.
func (s *Settings) Retention() cow.Policy {
	c := s.Current()
	return cow.Policy{
		Strict: c.Durability == config.Strict, MaxSnapshots: c.MaxSnapshots, MaxAge: c.MaxAge, MaxSize: c.MaxSize,
		MinAge: c.MinAge, Regenerable: c.Regenerable, BaselineFileSize: c.BaselineFileSize, BaselineSize: c.BaselineSize,
	}
}

// Preview returns what the files would put in force, or nil if one of them is invalid.
func (s *Settings) Preview() (*config.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.putBack(); err != nil {
		return nil, err
	}
	files := s.dir.Files()
	user, userErr := files.User.Load()
	workspace, workspaceErr := files.Workspace.Load()
	if userErr == nil && workspaceErr == nil {
		return new(config.Merge(user, workspace)), nil
	}
	return nil, nil
}

// load refuses an invalid file: the defaults in its place could drop history that it keeps.
func (s *Settings) load() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder := s.dir.Folder.Root
	for name, template := range map[string][]byte{config.FileName: config.Template(), policy.FileName: []byte(policy.Template)} {
		if _, err := folder.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			if err := folder.WriteFile(name, template, 0o600); err != nil {
				return err
			}
		}
	}
	if err := s.passOn(); err != nil {
		s.dir.Notice("a branch may have older settings than its project: %v", err)
	}
	files := s.dir.Files()
	if err := s.user.load(files.User); err != nil {
		return err
	}
	return s.workspace.load(files.Workspace)
}

// start puts what was loaded in force, once the audit log is open.
func (s *Settings) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cached, err := s.readAudited()
	if err != nil {
		return err
	}
	changed, err := s.enforce()
	if err == nil && !changed && !cached {
		s.cacheAudited()
	}
	return err
}

func (s *Settings) reload(store *cow.Store) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.putBack(); err != nil {
		return err
	}
	if err := s.passOn(); err != nil {
		slog.Warn("a branch may have older settings than its project", "cause", err)
	}
	files := s.dir.Files()
	s.user.reload(files.User)
	s.workspace.reload(files.Workspace)
	_ = s.keepSpares() // opening has warned, if links cannot be made here
	changed, err := s.enforce()
	if changed {
		store.SetPolicy(s.Retention())
		close(s.changed)
		s.changed = make(chan struct{})
	}
	return err
}

func (s *Settings) update(change func(Files) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.dir.lock(); err != nil {
		return err
	}
	if err := s.putBack(); err != nil {
		return err
	}
	if err := change(s.dir.Files()); err != nil {
		return err
	}
	_ = s.keepSpares() // opening history warns, if links cannot be made here
	return nil
}

// enforce audits what has changed, and puts it in force.
func (s *Settings) enforce() (changed bool, _ error) {
	next, values := config.Merge(s.user.Layer, s.workspace.Layer), map[string]string{}
	var events []audit.Event
	for _, setting := range next.Settings {
		values[setting.Key] = setting.Value
		if old := s.audited[setting.Key]; old != setting.Value {
			events = append(events, audit.Event{Type: eventConfig, Data: configData{setting.Key, old, setting.Value, setting.Origin}})
		}
	}
	if len(events) > 0 {
		// Whatever interrupts us now, the next start asks the log itself.
		if err := s.state.Root().Remove(auditedName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		if err := s.log.Record(events...); err != nil {
			return false, err
		}
		s.audited = values
		s.cacheAudited()
	}
	s.inForce.Store(&next)
	return len(events) > 0, nil
}

func (s *Settings) cacheAudited() {
	data, _ := json.Marshal(s.audited)
	_ = s.state.Root().WriteFile(auditedName, data, 0o600) // it only saves time
}

// readAudited finds the settings as the audit log has them, which starts from the defaults.
func (s *Settings) readAudited() (cached bool, _ error) {
	s.audited = map[string]string{}
	for _, setting := range config.Merge(config.Layer{}, config.Layer{}).Settings {
		s.audited[setting.Key] = setting.Value
	}
	var saved map[string]string
	if data, err := s.state.Root().ReadFile(auditedName); err == nil && !s.dir.IsNew && json.Unmarshal(data, &saved) == nil {
		maps.Copy(s.audited, saved)
		return true, nil
	}
	return false, s.log.Each(context.Background(), func(entry audit.Entry) {
		var data configData
		if json.Unmarshal(entry.Data, &data) == nil {
			s.audited[data.Key] = data.New
		}
	}, eventConfig)
}

func (s *Settings) keepSpares() error {
	return errors.Join(s.dir.Folder.KeepSpare(config.FileName), s.dir.Folder.KeepSpare(policy.FileName))
}

// putBack undoes the removal of the workspace's files, as opening history does.
func (s *Settings) putBack() error {
	folder := s.dir.Folder
	_, noSettings := folder.Root.Lstat(config.FileName)
	if _, noPolicy := folder.Root.Lstat(policy.FileName); noSettings == nil && noPolicy == nil {
		return nil
	}
	if err := s.dir.UndoGitClean(); err != nil {
		return err
	}
	_, err := folder.PutBack(config.FileName, policy.FileName)
	return err
}
