package apijson

import (
	"time"

	"parallax/ipc"
)

// A Snapshot is one point in history, with its cause and the counts of its changes.
type Snapshot struct {
	ID         uint64    `json:"id"`
	Time       time.Time `json:"time"`
	Session    string    `json:"session"`
	Command    string    `json:"command"`
	Kind       string    `json:"kind" jsonschema:"enum=command,enum=mark,enum=rollback,enum=undo,enum=outside"`
	Open       bool      `json:"open" doc:"It may still grow."`
	Via        string    `json:"via,omitempty" doc:"What a long-lived command ran to make the first change."`
	PID        int32     `json:"pid,omitempty"`
	Message    string    `json:"message,omitempty" doc:"The message of a mark."`
	Target     uint64    `json:"target,omitempty" doc:"The target of a rollback or an undo."`
	Created    int64     `json:"created"`
	Modified   int64     `json:"modified"`
	Deleted    int64     `json:"deleted"`
	Renamed    int64     `json:"renamed"`
	Places     []Path    `json:"places" doc:"Where the changes are. A directory ends in a slash."`
	MorePlaces bool      `json:"more_places,omitempty"`
	Action     string    `json:"action,omitempty" doc:"The id of the announced intent behind it."`
	Intent     string    `json:"intent,omitempty" doc:"The type of that intent."`
	Prompt     string    `json:"prompt,omitempty" doc:"The user's prompt that the agent was working on."`
}

// SnapshotOf converts the message.
func SnapshotOf(m *ipc.Snapshot) Snapshot {
	return Snapshot{
		ID: m.Id, Time: m.Time.AsTime(), Session: m.Session, Command: m.Command, Kind: m.Kind, Open: m.Open,
		Via: m.Via, PID: m.Pid, Message: m.Message, Target: m.Target,
		Created: m.Created, Modified: m.Modified, Deleted: m.Deleted, Renamed: m.Renamed,
		Places: List(m.Places, pathOf), MorePlaces: m.MorePlaces, Action: m.Action, Intent: m.Intent, Prompt: m.Prompt,
	}
}

// A Mark is the id of a mark that has just been made.
type Mark struct {
	ID uint64 `json:"id"`
}

// A Difference is the net change to one path.
type Difference struct {
	Path      Path     `json:"path"`
	Effect    string   `json:"effect" jsonschema:"enum=created,enum=modified,enum=deleted,enum=renamed,enum=outside"`
	From      Path     `json:"from,omitempty" doc:"The old path of a rename."`
	Directory bool     `json:"directory,omitempty"`
	Aspects   []string `json:"aspects,omitempty" doc:"What differs, of contents, type, mode, owner and xattrs."`
	Unknown   string   `json:"unknown,omitempty" doc:"Why there can be no patch."`
}

// DifferenceOf converts the message, without its patch.
func DifferenceOf(m *ipc.Difference) Difference {
	return Difference{Path(m.Path), m.Effect, Path(m.From), m.Directory, m.Aspects, m.Unknown}
}

// A Patch is a Difference with the change to the file's contents.
type Patch struct {
	Difference
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Patch   string `json:"patch,omitempty" doc:"In git's format. There is none if git would see no difference."`
	Exact   []byte `json:"patch_base64,omitempty" doc:"The exact bytes of the patch, if they are not UTF-8."`
}

// PatchOf converts the message, with its patch.
func PatchOf(m *ipc.Difference) Patch {
	text, exact := textOf(m.Patch)
	return Patch{DifferenceOf(m), m.Added, m.Removed, m.Binary, text, exact}
}
