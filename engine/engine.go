// Package engine puts the daemon together, and is what the command line sees of it. The work is
// done by the packages in engine/internal, which are the only place where the other folders meet.
//
// A mounted workspace has its engine in the daemon. For one that is not mounted,
// Connect runs the same engine inside the calling process, so that every command
// goes through the same API either way.
package engine

import (
	"io"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/proc"
	"parallax/ipc"
)

type (
	// A Place is a workspace as it looks from outside.
	Place = locate.Place
	// A Known is a workspace that the user's state has a store of.
	Known = locate.Known
	// A State says whether a workspace is protected.
	State = locate.State
	// NoWorkspace is the error of Locate when there is nothing to choose from.
	NoWorkspace = locate.NoWorkspace
	// An Occupant is a process that is inside a workspace.
	Occupant = proc.Occupant
)

// The states of a workspace.
const (
	Unmounted = locate.Unmounted
	Mounted   = locate.Mounted
	Dead      = locate.Dead
	Broken    = locate.Broken
)

// Locate finds the workspace at or above dir, or else the only mounted one below it.
func Locate(dir string) (Place, error) { return locate.Find(dir) }

// MountAbove finds the mount that dir lies in, live or dead, and reports whether there is one.
func MountAbove(dir string) (Place, bool, error) { return locate.MountAbove(dir) }

// OwnerOnly fails inside a confined session, where the user's settings would be changed only in its private home.
func OwnerOnly() error { return locate.OwnerOnly() }

// Resolve makes a path absolute and free of symlinks, as far as it can be followed.
func Resolve(path string) (string, error) { return locate.Resolve(path) }

// Beneath lists the processes that were inside dir before it was mounted.
func Beneath(dir string) []Occupant { return locate.Beneath(dir) }

// Help is the helper process through which a daemon calls its own mount.
func Help(task, mountID string, input io.Reader) error { return mount.Help(task, mountID, input) }

// Overtaken reports whether a call did nothing because the workspace was mounted after it was located.
func Overtaken(err error) bool {
	return err != nil && ipc.AsError(err).Code == apierror.ErrOvertaken.Code
}
