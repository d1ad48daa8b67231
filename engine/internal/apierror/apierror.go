// Package apierror gives errors the code and the hint with which they reach a client.
package apierror

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"parallax/cow"
	"parallax/fusefs"
	"parallax/internal/pathspec"
	"parallax/ipc"
)

// FreeSomeSpace is the hint for a full disk.
const FreeSomeSpace = `free some space outside the workspace, or with "parallax gc --force --max-size SIZE"`

// ErrStopping is the answer to a call that comes while the workspace is being closed.
var ErrStopping = &ipc.Error{Code: codes.Unavailable, Message: "the workspace is being unmounted", Hint: "try again in a moment"}

// ErrOvertaken is the answer of an engine in a command's own process, if a daemon took the store first.
var ErrOvertaken = &ipc.Error{Code: codes.AlreadyExists, Message: "the workspace has just been mounted", Hint: "try again"}

// New returns an error with a code, and with a hint that names the next step.
func New(code codes.Code, hint, format string, args ...any) error {
	return &ipc.Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// Failure is New for a call that cannot succeed until the user changes something.
func Failure(hint, format string, args ...any) error {
	return New(codes.FailedPrecondition, hint, format, args...)
}

const inContainer = `a container needs "--device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined"`

// advice has the code and the next step for each error of the packages below.
var advice = []struct {
	err  error
	code codes.Code
	hint string
}{
	{cow.ErrUnknownSnapshot, codes.NotFound, `"parallax log" lists the ids`},
	{cow.ErrPruned, codes.NotFound, `"parallax log" lists what is kept, and "parallax config show" the limits`},
	{cow.ErrIndex, codes.DataLoss, `"parallax check" rebuilds it; no history is lost`},
	{cow.ErrConflict, codes.Aborted, "--force overrides it, and can be undone"},
	{cow.ErrUnexpected, codes.Aborted, "look at the new preview, and confirm that one"},
	{cow.ErrStale, codes.Aborted, "look at the diff again, and choose from that"},
	{cow.ErrNoSuchEdit, codes.InvalidArgument, `name at least one; an edit is an unbroken run of "-" and "+" lines`},
	{cow.ErrUnmatched, codes.NotFound, `check the spelling; "parallax diff" lists what the same snapshots changed`},
	{cow.ErrForceAndMerge, codes.InvalidArgument, "choose either --force or --merge"},
	{cow.ErrUnwatchedTime, codes.FailedPrecondition, `that snapshot can be taken back only as a whole, or by path: name it by its number`},
	{cow.ErrNothingToUndo, codes.NotFound, `"parallax log" lists the snapshots; "parallax undo ID" also takes back an undo or a rollback`},
	{cow.ErrUnknownBranch, codes.NotFound, `"parallax branch list" lists them`},
	{cow.ErrBranchExists, codes.AlreadyExists, `"parallax branch list" lists them; drop that one first`},
	{cow.ErrBadBranchName, codes.InvalidArgument, "choose another name"},
	{cow.ErrTooManyBranches, codes.ResourceExhausted, `"parallax branch drop --erase NAME" removes one for good`},
	{cow.ErrBaseGone, codes.NotFound, "retention has taken it"},
	{cow.ErrBranchChanged, codes.Aborted, "try again once its programs have stopped writing"},
	{cow.ErrUnknownSession, codes.NotFound, `"parallax sessions" lists them`},
	{cow.ErrMark, codes.FailedPrecondition, `add two dots to its name or number, as in "parallax undo 7..", to take back all since a mark`},
	{cow.ErrNotCaptured, codes.FailedPrecondition, `"parallax status" says what the baseline does not cover`},
	{cow.ErrAbsent, codes.NotFound, `"parallax log PATH" lists the snapshots that changed it; each id stands for the moment before`},
	{cow.ErrUnvouched, codes.FailedPrecondition, `history cannot vouch for it; "parallax log PATH" lists the snapshots that changed it`},
	{cow.ErrNotAFile, codes.FailedPrecondition, "name a file"},
	{cow.ErrNeverSeen, codes.NotFound, "check the spelling"},
	{cow.ErrNothingSaved, codes.NotFound, `"parallax status --usage" lists the paths that take room`},
	{cow.ErrNoSuchPath, codes.NotFound, `check the spelling; "parallax rollback ID --dry-run" lists what differs`},
	{cow.ErrInTheWay, codes.Aborted, "roll back that path too"},
	{pathspec.ErrBad, codes.InvalidArgument, `begin a name that has a colon first with "./"`},
	{cow.ErrBadPath, codes.InvalidArgument, "name a file or a directory of the project"},
	{cow.ErrDamagedJournal, codes.DataLoss, "--force restores what the rest of the journal shows, and can be taken back"},
	{cow.ErrLocked, codes.FailedPrecondition, "wait for it to finish; it may also be a mount that is only visible in another mount namespace"},
	{cow.ErrNoStore, codes.FailedPrecondition, `"parallax mount" makes one`},
	{cow.ErrForeign, codes.FailedPrecondition, "it has been left as it is; move it away to start a new store"},
	{cow.ErrNewer, codes.FailedPrecondition, "it has been left as it is; upgrade parallax"},
	{fusefs.ErrNoDevice, codes.FailedPrecondition, `run "sudo modprobe fuse"; ` + inContainer},
	{fusefs.ErrDeviceDenied, codes.FailedPrecondition, `run "sudo chmod 666 /dev/fuse", which is how most systems have it`},
	{fusefs.ErrCovered, codes.FailedPrecondition, "unmount that one first"},
	{fusefs.ErrNoHelper, codes.FailedPrecondition, `install the package fuse3, as with "sudo apt install fuse3"`},
	{fusefs.ErrOthersRefused, codes.FailedPrecondition, `add the line "user_allow_other" to /etc/fuse.conf`},
	{fusefs.ErrRefused, codes.FailedPrecondition, `you must be able to write to the directory; AppArmor may allow mounts only under your home, /mnt, /media and /tmp; ` + inContainer},
	{unix.ENOSPC, codes.ResourceExhausted, FreeSomeSpace},
	{unix.EDQUOT, codes.ResourceExhausted, FreeSomeSpace},
	{context.Canceled, codes.Canceled, ""},
}

// Explain is the one place where errors get their codes and hints.
func Explain(err error) error {
	if _, explained := status.FromError(err); explained {
		return err
	}
	if _, busy := errors.AsType[*cow.BusyError](err); busy {
		return &ipc.Error{Code: codes.Aborted, Message: "nothing was changed: " + err.Error(), Hint: "stop that process first, or use --force"}
	}
	if needed, ok := errors.AsType[*cow.BranchError](err); ok {
		hint := fmt.Sprintf(`merge what you want of it, and remove it with "parallax branch drop --erase %s"`, needed.Branch)
		return &ipc.Error{Code: codes.FailedPrecondition, Message: "nothing was erased: " + err.Error(), Hint: hint}
	}
	if errors.As(err, new(*cow.GoneError)) {
		return &ipc.Error{Code: codes.DataLoss, Message: err.Error(), Hint: `the user can go on with "parallax unmount" and "parallax mount"`}
	}
	for _, a := range advice {
		if errors.Is(err, a.err) {
			return &ipc.Error{Code: a.code, Message: err.Error(), Hint: a.hint}
		}
	}
	return &ipc.Error{Code: codes.Unknown, Message: err.Error()}
}
