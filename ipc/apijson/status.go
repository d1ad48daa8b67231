package apijson

import (
	"time"

	"parallax/ipc"
)

// Status is the state of a workspace. The fields that are both optional and "required"
// are there while it is mounted, which it always is for REST.
type Status struct {
	Workspace     Path          `json:"workspace"`
	State         string        `json:"state" jsonschema:"enum=mounted,enum=unmounted,enum=dead,enum=broken"`
	Broken        bool          `json:"broken,omitempty" doc:"A part of the store is gone, and changes are refused."`
	PID           int32         `json:"pid,omitempty" jsonschema:"required"`
	Version       string        `json:"version,omitempty" jsonschema:"required" doc:"The daemon's version."`
	MountedAt     time.Time     `json:"mounted_at,omitzero" jsonschema:"required"`
	AllowOther    bool          `json:"allow_other"`
	Store         string        `json:"store,omitempty" jsonschema:"required"`
	Durability    string        `json:"durability,omitempty" jsonschema:"required"`
	LastSnapshot  uint64        `json:"last_snapshot"`
	FirstSnapshot uint64        `json:"first_snapshot"`
	Size          int64         `json:"size" doc:"The size of history, in bytes."`
	MaxSize       int64         `json:"max_size" doc:"0 is no limit."`
	Pressure      string        `json:"pressure,omitempty" jsonschema:"required,enum=roomy,enum=tight,enum=full"`
	Usage         []Usage       `json:"usage,omitempty"`
	Baseline      *Baseline     `json:"baseline,omitempty" doc:"What can be taken back of the changes that do not pass the mount."`
	Shield        *ShieldStatus `json:"shield,omitempty" jsonschema:"required"`
	Warnings      []string      `json:"warnings"`
}

// Usage is the room that the history of one path takes.
type Usage struct {
	Path        Path  `json:"path"`
	Size        int64 `json:"size"`
	Regenerable bool  `json:"regenerable,omitempty"`
}

// Baseline says which files have a pre-image for a change that does not pass the mount.
type Baseline struct {
	Files     int64       `json:"files" doc:"How many are covered."`
	Bytes     int64       `json:"bytes" doc:"The size of those."`
	Pending   int64       `json:"pending" doc:"How many files and folders have yet to be read."`
	Size      int64       `json:"size" doc:"The room that the baseline takes, in bytes."`
	Uncovered []Uncovered `json:"uncovered"`
	More      int64       `json:"more,omitempty" doc:"How many more are uncovered than are listed."`
}

// Uncovered is a path whose contents the baseline does not have.
type Uncovered struct {
	Path   Path   `json:"path" doc:"A folder ends in a slash."`
	Reason string `json:"reason" jsonschema:"enum=linked,enum=regenerable,enum=filesystem,enum=store,enum=unreadable,enum=no_room,enum=forgotten" doc:"A linked file is kept against deletion, and not against overwriting."`
	Size   int64  `json:"size,omitempty"`
}

func baselineOf(m *ipc.Baseline) *Baseline {
	if m == nil {
		return nil
	}
	uncovered := List(m.Uncovered, func(u *ipc.Uncovered) Uncovered { return Uncovered{Path(u.Path), u.Reason, u.Size} })
	return &Baseline{Files: m.Files, Bytes: m.Bytes, Pending: m.Pending, Size: m.Size, Uncovered: uncovered, More: m.More}
}

// ShieldStatus says how intents are judged.
type ShieldStatus struct {
	Preset     string `json:"preset"`
	Tier2      bool   `json:"tier2"`
	Model      string `json:"model,omitempty"`
	Classifier string `json:"classifier,omitempty" jsonschema:"enum=starting,enum=up,enum=down" doc:"It is absent if the classifier is off."`
	Guarding   bool   `json:"guarding" doc:"The mount refuses changes to some paths."`
	Waiting    int32  `json:"waiting" doc:"How many requests wait for approval."`
	Intents    int64  `json:"intents" doc:"How many have been proposed since the mount."`
}

// StatusOf converts the reply of the engine whose workspace is at dir.
func StatusOf(dir string, m *ipc.StatusReply) Status {
	warnings := notNil(m.Warnings)
	if m.Unwatched != "" {
		warnings = append(warnings, "a change beneath the mount may not show through it: "+m.Unwatched)
	}
	return Status{
		Workspace: Path(dir), State: stateOf(m), Broken: m.Broken,
		PID: m.Pid, Version: m.Version, MountedAt: timeOf(m.MountedAt), AllowOther: m.AllowOther,
		Store: m.StoreId, Durability: m.Durability, LastSnapshot: m.LastSnapshot, FirstSnapshot: m.FirstSnapshot,
		Size: m.Size, MaxSize: m.MaxSize, Pressure: m.Pressure, Usage: List(m.Usage, usageOf), Baseline: baselineOf(m.Baseline),
		Shield: shieldStatusOf(m.Shield), Warnings: append(warnings, m.Shield.GetProblems()...),
	}
}

// stateOf never says "dead", as a dead daemon gives no reply.
func stateOf(m *ipc.StatusReply) string {
	switch {
	case m.Broken:
		return "broken"
	case m.MountedAt != nil:
		return "mounted"
	}
	return "unmounted"
}

func usageOf(m *ipc.Usage) Usage { return Usage{Path(m.Path), m.Size, m.Regenerable} }

func shieldStatusOf(m *ipc.ShieldStatus) *ShieldStatus {
	return &ShieldStatus{
		Preset: m.GetPreset(), Tier2: m.GetEvaluator() != "", Model: m.GetEvaluator(), Classifier: m.GetClassifier(),
		Guarding: m.GetGuarding(), Waiting: m.GetWaiting(), Intents: m.GetIntents(),
	}
}

// A Setting is a value that is in force, and the file that it comes from.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// SettingOf converts the message.
func SettingOf(m *ipc.Setting) Setting { return Setting{m.Key, m.Value, m.Origin} }
