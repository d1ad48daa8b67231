package gc

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"math/bits"
	"slices"
	"time"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

// Duplicates are versions of large files that have most of their bytes in common. They do not
// wait to be cold: packing them at the next pause stores those bytes once. Samples tell which
// are worth packing, and the packer compares every byte.

const (
	largeFile  = 8 << 20
	sampleSize = 4096
)

// A sampler keeps the samples of the versions that it has seen.
type sampler struct{ known map[sampled][]sample }

// sampled identifies a version, which may still be growing.
type sampled struct{ since, length int64 }

type sample struct {
	offset int64
	digest [sha256.Size]byte
}

func (g *Collector) packDuplicatesAtPauses() {
	if g.Size() >= 2*largeFile { // for what the last process left
		g.duplicatesDue.Raise()
	}
	for g.Tasks.Await(g.duplicatesDue) && g.rec.AwaitIdle(longestWait) {
		g.rec.Saved.Store(0)
		rest, err := g.packDuplicates()
		if err != nil && !errors.Is(err, tree.ErrClosed) && !reserve.IsFull(err) {
			slog.Error("cannot store equal files once", "cause", err)
		}
		g.Tasks.Sleep(rest)
	}
}

// packDuplicates returns the rest that its reading of the journal calls for.
func (g *Collector) packDuplicates() (rest time.Duration, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := &collection{Collector: g}
	rest = task.Measure(func() { err = c.takeSurvey() })
	if err != nil || len(g.samples.findDuplicates(c.survey)) == 0 {
		return rest, err
	}
	return rest, c.compact()
}

// findDuplicates returns those of their items that are not packed yet.
func (m *sampler) findDuplicates(k *Survey) map[*inventory.Item]bool {
	samples, seen, places := map[*inventory.Version][]sample{}, map[sample]int{}, map[int64]int{}
	known := m.known
	m.known = map[sampled][]sample{}
	for _, v := range k.Versions() {
		id := sampled{v.Since, lengthOf(k, v)}
		if id.length < largeFile || k.Tasks.Stopping() {
			continue
		}
		samples[v] = known[id]
		if samples[v] == nil {
			samples[v] = k.sampleVersion(v, id.length)
		}
		m.known[id] = samples[v]
		for _, x := range samples[v] {
			seen[x]++
			places[x.offset]++
		}
	}
	duplicates := map[*inventory.Item]bool{}
	for v, all := range samples {
		// A shorter version is read at more places, where the others say nothing either way.
		all = slices.DeleteFunc(slices.Clone(all), func(x sample) bool { return places[x.offset] == 1 })
		shared := slices.DeleteFunc(slices.Clone(all), func(x sample) bool { return seen[x] == 1 })
		for _, item := range v.Items {
			if len(shared) > 0 && 2*len(shared) >= len(all) && item.Blob.Packed == 0 && (item.Held == "" || k.Files[item.Held] != nil) {
				duplicates[item] = true
			}
		}
	}
	return duplicates
}

// lengthOf counts the bytes of a version as they are before packing.
func lengthOf(k *Survey, v *inventory.Version) (length int64) {
	for _, item := range v.Items {
		if st := k.Files[item.Held]; st != nil && item.Size >= largeFile {
			return st.Size
		}
		length += item.Length
	}
	return length
}

// sampleVersion reads at the multiples of a power of two, so that files of about the
// same length are read at the same places. What cannot be read has no sample.
func (k *Survey) sampleVersion(v *inventory.Version, length int64) (samples []sample) {
	stride := int64(1) << (bits.Len64(uint64(length)) - 4)
	for _, item := range v.Items {
		end := item.Offset + item.Length
		if st := k.Files[item.Held]; st != nil {
			end = st.Size
		}
		for offset := (item.Offset + stride - 1) / stride * stride; offset+sampleSize <= end; offset += stride {
			data, err := k.readSample(item, offset)
			if x := (sample{offset, sha256.Sum256(data)}); err == nil && !slices.Contains(samples, x) {
				samples = append(samples, x)
			}
		}
	}
	return samples
}

func (k *Survey) readSample(item *inventory.Item, offset int64) ([]byte, error) {
	if item.Held == "" {
		data, err := k.Blobs.Get(item.Blob, item.Length)
		if err != nil {
			return nil, err
		}
		return data[offset-item.Offset:][:sampleSize], nil
	}
	file, err := k.Held.Open(item.Held)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, sampleSize)
	_, err = file.ReadAt(data, offset)
	return data, err
}
