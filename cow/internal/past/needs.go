package past

// KeepStoreNames comes before the first record is replayed, for NeedsAt.
func (v *View) KeepStoreNames() { v.tracing = true }

// NeedsAt returns the held files, and the positions of the records with bytes, that the
// workspace at pos consists of. The view has come back to pos.
func (v *View) NeedsAt(pos int64) (held map[string]bool, records map[int64]bool) {
	held, records = map[string]bool{}, map[int64]bool{}
	for _, n := range v.Nodes {
		if !n.IsFile() || len(n.NamesIn(At(pos).name)) == 0 {
			continue
		}
		for _, patch := range n.At(pos).patches {
			records[patch.record] = true
		}
		for _, e := range n.Places {
			if !e.InWorkspace() {
				held["/"+v.PathOf(e)] = true
			}
		}
	}
	return held, records
}

// FoundAt reports whether one of the files of a lineage had a name at pos. It comes after Traces.
func (l *Lineage) FoundAt(pos int64) bool {
	for n := range l.found {
		for _, e := range n.NamesIn(At(pos).name) {
			if l.Reachable(e.Dir, At(pos).name) {
				return true
			}
		}
	}
	return false
}
