//nolint:revive // each alias is described where it is defined
package cow

import (
	"parallax/cow/internal/baseline"
	"parallax/cow/internal/beneath"
	"parallax/cow/internal/branch"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/check"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/gc"
	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/recovery"
	"parallax/cow/internal/restore"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/upper"
)

// The files of the workspace, and changes to them.
type (
	Inode  = tree.Inode
	Name   = tree.Name
	Dirent = tree.Dirent
	Spec   = tree.Spec
	Stale  = tree.Stale
	Event  = tree.Event
	Tx     = capture.Tx
	Cause  = capture.Cause
)

// Processes beneath the mount.
type (
	Watch      = beneath.Watch
	Author     = beneath.Author
	Lock       = beneath.Lock
	Overwrite  = beneath.Overwrite
	SharedFile = beneath.SharedFile
)

// What the baseline covers.
type (
	Coverage  = baseline.Coverage
	Exception = baseline.Exception
)

// Snapshots, and reading history.
type (
	Snapshot   = index.Snapshot
	Summary    = index.Summary
	Selection  = index.Selection
	Kind       = index.Kind
	Comparison = history.Comparison
	Difference = past.Difference
	File       = past.File
	Fold       = past.Fold
)

// The ways to make a selection.
var (
	Only           = index.Only
	ParsePathspecs = history.ParsePathspecs
)

// The kinds of snapshot, and the id that stands for this moment.
const (
	KindCommand  = index.KindCommand
	KindMark     = index.KindMark
	KindRollback = index.KindRollback
	KindUndo     = index.KindUndo
	KindOutside  = index.KindOutside
	KindMerge    = index.KindMerge

	Now = index.Now
)

// Branches.
type (
	Branch      = branch.Branch
	Merge       = restore.Merge
	Origin      = folder.Origin
	Base        = tree.Base
	BaseEntry   = tree.BaseEntry
	Attrs       = tree.Attrs
	Xattr       = tree.Xattr
	BranchFiles = upper.Files
	BranchError = gc.BranchError
)

// Rollback and undo.
type (
	Rollback       = restore.Rollback
	Undo           = restore.Undo
	Hunks          = restore.Hunks
	RestoreOptions = restore.Options
	Outcome        = restore.Outcome
	Presence       = restore.Presence
	BusyError      = restore.BusyError
	Change         = planning.Change
	Effect         = planning.Effect
	Problem        = planning.Problem
	Conflict       = planning.Conflict
)

// The effects of a rollback, and the kinds of presence.
const (
	Restored = planning.Restored
	Removed  = planning.Removed
	Modified = planning.Modified

	Ended    = restore.Ended
	Spawned  = restore.Spawned
	Running  = restore.Running
	Job      = restore.Job
	Attended = restore.Attended
)

// Retention, and the health of the store.
type (
	Policy    = gc.Policy
	Request   = gc.Request
	Drop      = gc.Drop
	Collected = gc.Collected
	Erasure   = gc.Erasure
	Pressure  = gc.Pressure
	Findings  = check.Findings
	Recovery  = recovery.Result
	Folder    = folder.Folder
	GoneError = folder.GoneError
)

// The levels of pressure.
const (
	Roomy = gc.Roomy
	Tight = gc.Tight
	Full  = gc.Full
)

// FolderName is the store's name at the top of the workspace.
const FolderName = folder.Name

// BranchFilesName is the folder beside the workspace of a branch that has its files.
const BranchFilesName = folder.UpperDir

// The ways to get at the folder of a store.
var (
	OpenFolder   = folder.Open
	CreateFolder = folder.Create
	ReviveFolder = folder.Revive
)

// InheritBranches is for a store that has been given a new id.
var InheritBranches = branch.Inherit

// The errors that callers tell apart.
var (
	ErrNoStore  = folder.ErrNoStore
	ErrForeign  = folder.ErrForeign
	ErrNoFormat = folder.ErrNoFormat
	ErrNewer    = folder.ErrNewer
	ErrLocked   = folder.ErrLocked
	ErrClosed   = tree.ErrClosed

	ErrUnknownSnapshot = index.ErrUnknownSnapshot
	ErrPruned          = index.ErrPruned
	ErrUnwatchedTime   = history.ErrUnwatchedTime
	ErrIndex           = index.ErrDamaged

	ErrBadPath        = history.ErrBadPath
	ErrNeverSeen      = history.ErrNeverSeen
	ErrAbsent         = history.ErrAbsent
	ErrNotAFile       = history.ErrNotAFile
	ErrUnvouched      = history.ErrUnvouched
	ErrDamagedJournal = history.ErrDamagedJournal

	ErrUnknownBranch   = branch.ErrUnknown
	ErrBranchExists    = branch.ErrExists
	ErrBadBranchName   = branch.ErrBadName
	ErrTooManyBranches = branch.ErrTooMany
	ErrBaseGone        = history.ErrBaseGone
	ErrBranchChanged   = upper.ErrChanged

	ErrNoSuchPath     = past.ErrNoSuchPath
	ErrInTheWay       = planning.ErrInTheWay
	ErrConflict       = restore.ErrConflict
	ErrNothingToUndo  = restore.ErrNothingToUndo
	ErrUnknownSession = index.ErrUnknownSession
	ErrNotCaptured    = restore.ErrNotCaptured
	ErrMark           = restore.ErrMark
	ErrUnmatched      = restore.ErrUnmatched
	ErrForceAndMerge  = restore.ErrForceAndMerge
	ErrStale          = restore.ErrStale
	ErrNoSuchEdit     = restore.ErrNoSuchEdit
	ErrUnexpected     = restore.ErrUnexpected
	ErrNothingSaved   = gc.ErrNothingSaved
)
