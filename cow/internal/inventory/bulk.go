package inventory

import (
	"cmp"
	"maps"
	"math/bits"
	"path"
	"slices"
	"strings"
)

// A rank is the place of a version in the heaviest pile that it is a bulky part of.
type rank struct {
	weight int64 // of the pile
	pile   int64 // tells equal ones apart
	place  int
}

// Bulky returns the versions that take room out of proportion, in the order in which
// they should go. They are those of a pile of at least so many bytes: the versions of one
// path, or a heap in one folder at the top. The lightest of a
// pile are not bulky, so a document does not go with the data that lay beside it.
func Bulky(versions []*Version, least int64) []*Version {
	ranks := map[*Version]rank{}
	for _, pile := range pilesBy(versions, func(v *Version) string { return v.Path }) {
		orderByAge(pile)
		rankPile(ranks, pile, least, false)
	}
	for _, pile := range heaps(versions, least) {
		orderByFolder(pile)
		rankPile(ranks, pile, least, true)
	}
	return slices.SortedFunc(maps.Keys(ranks), func(a, b *Version) int {
		x, y := ranks[a], ranks[b]
		return cmp.Or(cmp.Compare(y.weight, x.weight), cmp.Compare(x.pile, y.pile), cmp.Compare(x.place, y.place), cmp.Compare(a.Since, b.Since))
	})
}

// A loop, or find -exec, removes a folder by many commands. So many light deletions
// count as one, if no more than so many snapshots lie from each to the next.
const leastRun, maxStride = 16, 4

// heaps returns what each snapshot, or each run of deletions, saved in each folder at the top.
func heaps(versions []*Version, least int64) (all [][]*Version) {
	var run [][]*Version
	endRun := func() {
		if len(run) >= leastRun {
			run = [][]*Version{slices.Concat(run...)}
		}
		all, run = append(all, run...), nil
	}
	for _, inTop := range pilesBy(versions, func(v *Version) string { return topOf(v.Path) }) {
		piles := pilesBy(inTop, func(v *Version) uint64 { return v.Snapshot })
		for _, id := range slices.Sorted(maps.Keys(piles)) {
			pile := piles[id]
			if weightOf(pile) >= least || slices.ContainsFunc(pile, func(v *Version) bool { return v.Items[0].Held == "" }) {
				all = append(all, pile)
				continue
			}
			if len(run) > 0 && id-run[len(run)-1][0].Snapshot > maxStride {
				endRun()
			}
			run = append(run, pile)
		}
		endRun()
	}
	return all
}

func weightOf(pile []*Version) (total int64) {
	for _, v := range pile {
		total += v.Size
	}
	return total
}

func topOf(name string) string {
	top, _, _ := strings.Cut(path.Dir(name), "/")
	return top
}

func pilesBy[K comparable](versions []*Version, key func(*Version) K) map[K][]*Version {
	piles := map[K][]*Version{}
	for _, v := range versions {
		piles[key(v)] = append(piles[key(v)], v)
	}
	return piles
}

// orderByAge puts the oldest first among those of about the same size.
func orderByAge(pile []*Version) {
	magnitude := func(v *Version) int { return bits.Len64(uint64(v.Size)) / 2 }
	slices.SortStableFunc(pile, func(a, b *Version) int { return cmp.Compare(magnitude(b), magnitude(a)) })
}

// orderByFolder puts first the largest files of the folders that have the most.
func orderByFolder(pile []*Version) {
	folders, around := map[string]int64{}, map[*Version]int64{}
	for _, v := range pile {
		folders[path.Dir(v.Path)] += v.Size
	}
	for _, v := range pile {
		// A file that is tiny for its folder says nothing of the folder's bulk.
		around[v] = min(folders[path.Dir(v.Path)], v.Size*1024)
	}
	slices.SortStableFunc(pile, func(a, b *Version) int {
		return cmp.Or(cmp.Compare(around[b], around[a]), cmp.Compare(b.Size, a.Size))
	})
}

// rankPile stops where the rest is light. A pile that is of use only as a whole keeps
// its weight to the end, so that it is used up before the next is touched.
func rankPile(ranks map[*Version]rank, pile []*Version, least int64, whole bool) {
	total := weightOf(pile)
	rest := total
	for place, v := range pile {
		if rest < max(least, 1) {
			return
		}
		r := rank{rest, pile[0].Since, place}
		if whole && rest >= total/16 {
			r.weight = total
		}
		if r.weight > ranks[v].weight {
			ranks[v] = r
		}
		rest -= v.Size
	}
}
