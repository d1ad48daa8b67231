package fusefs

import "parallax/fusefs/internal/ops"

// What the mount asks its owner, and the terms in which it asks.
type (
	// A Guard has a say in every change.
	Guard = ops.Guard
	// Beneath knows of the processes that use the covered files directly.
	Beneath = ops.Beneath
	// A Change is what a request is about to do to one path of the workspace.
	Change = ops.Change
	// An Op is what a change does to a path.
	Op = ops.Op
)

// The operations.
const (
	OpRead   = ops.OpRead
	OpCreate = ops.OpCreate
	OpWrite  = ops.OpWrite
	OpRemove = ops.OpRemove
	OpMove   = ops.OpMove
)
