package inventory

// A Version is what history keeps of a file from one deletion or one capture. A part
// of it is of little use, so it is dropped whole.
type Version struct {
	Items    []*Item
	Path     string
	Snapshot uint64
	Since    int64 // of its first item
	Size     int64 // with an equal part of each blob that it shares
}

// Before reports whether all of v was saved before a position in the journal.
func (v *Version) Before(pos int64) bool { return v.Items[len(v.Items)-1].Since < pos }

// Versions groups the items, the oldest first.
func (v *Inventory) Versions() (versions []*Version) {
	users, byID := v.users(), map[int64]*Version{}
	for _, item := range v.Items {
		version := byID[item.version]
		if version == nil {
			version = &Version{Path: item.Path, Snapshot: item.Snapshot, Since: item.Since}
			versions, byID[item.version] = append(versions, version), version
		}
		version.Items = append(version.Items, item)
		if item.Held != "" {
			version.Size += item.Size
		} else {
			version.Size += item.blobSize() / users[item.Blob.Pos]
		}
	}
	return versions
}

// A tally counts the items that use each blob, by its position.
type tally map[int64]int64

func (v *Inventory) users() tally {
	users := tally{}
	for _, item := range v.Items {
		if item.Held == "" {
			users[item.Blob.Pos]++
		}
	}
	return users
}

// count adds or takes away a version, and returns by how much the store then changes.
func (t tally) count(v *Version, sign int64) (bytes int64) {
	for _, item := range v.Items {
		if item.Held != "" {
			bytes += item.Size
			continue
		}
		before := t[item.Blob.Pos]
		t[item.Blob.Pos] += sign
		if before == 0 || before+sign == 0 {
			bytes += item.blobSize()
		}
	}
	return bytes
}

// Choose takes candidates in their order until dropping them frees so many bytes, or
// all that they can. It leaves out those that it then can do without, such as one
// whose blobs another version still needs.
func (v *Inventory) Choose(candidates []*Version, bytes int64) (chosen []*Version, freed int64) {
	users, taken := v.users(), 0
	for ; taken < len(candidates) && freed < bytes; taken++ {
		freed += users.count(candidates[taken], -1)
	}
	enough := min(bytes, freed)
	for i := taken - 1; i >= 0; i-- {
		cost := users.count(candidates[i], +1)
		if freed-cost >= enough && candidates[i].Size > 0 {
			freed -= cost
			continue
		}
		users.count(candidates[i], -1)
		chosen = append(chosen, candidates[i])
	}
	return chosen, freed
}
