package apijson

import "parallax/ipc"

// A Collection is what gc did, or would do.
type Collection struct {
	Pruned    int64  `json:"pruned"`
	First     uint64 `json:"first"`
	Evicted   int64  `json:"evicted"`
	Dropped   int64  `json:"dropped"`
	Packed    int64  `json:"packed"`
	Before    int64  `json:"before"`
	After     int64  `json:"after"`
	OverLimit bool   `json:"over_limit"`
	DryRun    bool   `json:"dry_run"`
	Gone      []Gone `json:"gone"`
}

// Gone is saved contents that have left history for good.
type Gone struct {
	Path   Path   `json:"path"`
	Reason string `json:"reason"`
	Files  int64  `json:"files"`
	Size   int64  `json:"size"`
}

// CollectionOf converts the message.
func CollectionOf(m *ipc.CollectReply, dryRun bool) Collection {
	return Collection{
		Pruned: m.Pruned, First: m.First, Evicted: m.Evicted, Dropped: m.Dropped, Packed: m.Packed,
		Before: m.Before, After: m.After, OverLimit: m.OverLimit, DryRun: dryRun,
		Gone: List(m.Gone, func(g *ipc.Gone) Gone { return Gone{Path(g.Path), g.Reason, g.Files, g.Size} }),
	}
}

// Forgotten says how many pre-images of a path were erased.
type Forgotten struct {
	Path   Path  `json:"path"`
	Erased int64 `json:"erased"`
}

// A Check is the result of verifying the store.
type Check struct {
	OK        bool     `json:"ok"`
	Snapshots int64    `json:"snapshots"`
	PreImages int64    `json:"pre_images"`
	Faults    []string `json:"faults"`
	Mended    []string `json:"mended"`
}

// CheckOf converts the message.
func CheckOf(m *ipc.CheckReply) Check {
	return Check{len(m.Faults) == 0, m.Snapshots, m.PreImages, notNil(m.Faults), notNil(m.Mended)}
}
