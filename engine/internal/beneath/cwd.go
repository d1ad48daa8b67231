package beneath

import "parallax/engine/internal/proc"

// WorksThere reports whether the current directory of a thread lies beneath the mount.
func (h *Holders) WorksThere(thread int) bool { return proc.WorksBeneath(thread, h.dir, h.mount()) }
