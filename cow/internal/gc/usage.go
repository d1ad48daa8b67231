package gc

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/evidence"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/inventory"
)

// A Usage is the room that the pre-images of a part of the workspace take.
type Usage struct {
	Path        string // a directory ends in a slash
	Size        int64
	Regenerable bool
}

// Usage says where the room goes, the largest first. It reads the whole journal.
func (g *Collector) Usage() ([]Usage, error) {
	k, err := g.TakeSurvey(false)
	if err != nil {
		return nil, err
	}
	if err := k.classify(g.current.Load().Regenerable); err != nil {
		return nil, err
	}
	return usageBy(k.Items, func(item *inventory.Item) Usage {
		if item.Regenerable != "" {
			return Usage{Path: item.Regenerable + "/", Regenerable: true}
		}
		return Usage{Path: cutPath(item.Path, 2)}
	}), nil
}

func usageBy(items []*inventory.Item, partOf func(*inventory.Item) Usage) []Usage {
	parts := map[Usage]Usage{}
	for _, item := range items {
		part := partOf(item)
		parts[part] = Usage{part.Path, parts[part].Size + item.Size, part.Regenerable}
	}
	return slices.SortedFunc(maps.Values(parts), func(a, b Usage) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Path, b.Path))
	})
}

// Bulkiest returns the path that is most worth dropping, or the zero Usage: the largest at the
// top, narrowed down as long as that keeps nearly all of it. It reads the whole journal.
func (g *Collector) Bulkiest() (bulkiest Usage, err error) {
	k, err := g.TakeSurvey(false)
	if err != nil {
		return bulkiest, err
	}
	items, whole := k.Items, int64(0)
	for depth := 1; len(items) > 0; depth++ {
		largest := usageBy(items, func(item *inventory.Item) Usage { return Usage{Path: cutPath(item.Path, depth)} })[0]
		whole = max(whole, largest.Size)
		if largest.Size < percent(whole, 90) {
			break
		}
		bulkiest = largest
		items = slices.DeleteFunc(items, func(item *inventory.Item) bool {
			return !strings.HasSuffix(largest.Path, "/") || !strings.HasPrefix(item.Path, largest.Path)
		})
	}
	return bulkiest, nil
}

// classify says which items are regenerable, of those in folders with these names. Changes go on meanwhile.
func (k *Survey) classify(names []string) error {
	if len(names) == 0 || len(k.Items) == 0 {
		return nil
	}
	store, err := os.Readlink(k.Folder.Link()) // the workspace may have been renamed
	if err != nil {
		return err
	}
	files := &evidence.Files{
		Timeline: evidence.NewTimeline(), Until: k.taken, Blobs: k.Blobs,
		Workspace: k.Folder.Workspace, Dir: path.Dir(store), Held: path.Join(folder.Name, folder.HeldDir),
	}
	k.Erasing.RLock()
	defer k.Erasing.RUnlock()
	if err := k.Journal.Scan(k.Floor.Pos, k.End, files.Timeline.Add); err != nil {
		return err
	}
	return k.Classify(k.Journal, k.Floor.Pos, evidence.NewJudge(files, names).Folder)
}
