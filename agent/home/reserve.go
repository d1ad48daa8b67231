package home

// Reserve keeps Show away from name and all below it, which the caller has furnished.
func (h *Home) Reserve(name string) { h.placed[name] = false }
