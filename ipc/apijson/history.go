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
	Kind       string    `json:"kind" jsonschema:"enum=command,enum=mark,enum=rollback,enum=undo,enum=merge,enum=outside"`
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

	UndoneBy     uint64 `json:"undone_by,omitempty" doc:"The undo or the rollback that has taken it back, if that stands."`
	PartlyUndone bool   `json:"partly_undone,omitempty" doc:"That took back only some of it."`
}

// SnapshotOf converts the message.
func SnapshotOf(m *ipc.Snapshot) Snapshot {
	return Snapshot{
		ID: m.Id, Time: m.Time.AsTime(), Session: m.Session, Command: m.Command, Kind: m.Kind, Open: m.Open,
		Via: m.Via, PID: m.Pid, Message: m.Message, Target: m.Target,
		Created: m.Created, Modified: m.Modified, Deleted: m.Deleted, Renamed: m.Renamed,
		Places: List(m.Places, pathOf), MorePlaces: m.MorePlaces, Action: m.Action, Intent: m.Intent, Prompt: m.Prompt,
		UndoneBy: m.UndoneBy, PartlyUndone: m.PartlyUndone,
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
	Fold      *Fold    `json:"fold,omitempty" doc:"It is there if this stands for all the changes in a folder."`
	Undone    bool     `json:"undone,omitempty" doc:"The change is no longer there."`
}

// A Fold sums up the changes in a folder of dependencies, of build output or of git.
type Fold struct {
	Kind     string   `json:"kind" jsonschema:"enum=dependencies,enum=build,enum=git"`
	Files    int64    `json:"files" doc:"How many changed in it."`
	Activity []string `json:"activity,omitempty" doc:"What was done in git, in git's terms."`
}

func foldOf(m *ipc.Fold) *Fold {
	if m == nil {
		return nil
	}
	return &Fold{m.Kind, m.Files, m.Activity}
}

// DifferenceOf converts the message, without its patch.
func DifferenceOf(m *ipc.Difference) Difference {
	return Difference{Path(m.Path), m.Effect, Path(m.From), m.Directory, m.Aspects, m.Unknown, foldOf(m.Fold), m.Undone}
}

// A Patch is a Difference with the change to the file's contents.
type Patch struct {
	Difference
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Patch   string `json:"patch,omitempty" doc:"In git's format. There is none if git would see no difference."`
	Exact   []byte `json:"patch_base64,omitempty" doc:"The exact bytes of the patch, if they are not UTF-8."`

	Digest      string   `json:"digest,omitempty" doc:"Names both sides of a patch with hunks, for an undo of some of its edits."`
	UndoneEdits []uint32 `json:"undone_edits,omitempty" doc:"The edits that are no longer there. An edit is an unbroken run of - and + lines, and the first is 0."`
}

// PatchOf converts the message, with its patch.
func PatchOf(m *ipc.Difference) Patch {
	text, exact := textOf(m.Patch)
	return Patch{DifferenceOf(m), m.Added, m.Removed, m.Binary, text, exact, m.Digest, m.UndoneEdits}
}
