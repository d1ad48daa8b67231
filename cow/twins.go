package cow

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"parallax/cow/internal/inventory"
)

// Twins are versions of large files that have most of their bytes in common. They do not
// wait to be cold: packing them at the next pause stores those bytes once. Samples tell which
// are worth packing, and the packer compares every byte.

const (
	largeFile  = 8 << 20
	sampleSize = 4096
)

// twinFinder is the state of that work.
type twinFinder struct {
	summon  signal
	saved   atomic.Int64         // bytes, since the last search
	samples map[sampled][]sample // guarded by tending
}

// sampled identifies a version, which may still be growing.
type sampled struct{ since, length int64 }

type sample struct {
	offset int64
	digest [sha256.Size]byte
}

func (s *Store) keepTwinsPacked() {
	if s.Size() >= 2*largeFile { // for what the last process left
		s.twins.summon.raise()
	}
	for s.awaits(s.twins.summon) && s.awaitPause(sumPeriod) {
		s.twins.saved.Store(0)
		searched, err := s.packTwins()
		if err != nil && !errors.Is(err, ErrClosed) && !isFull(err) {
			slog.Error("cannot store equal files once", "cause", err)
		}
		s.rest(10 * searched)
	}
}

// packTwins returns how long it took to read the journal.
func (s *Store) packTwins() (time.Duration, error) {
	s.tending.Lock()
	defer s.tending.Unlock()
	c, began := &collection{s: s}, time.Now()
	err := c.takeStock()
	searched := time.Since(began)
	if err != nil || len(s.findTwins(c.stock)) == 0 {
		return searched, err
	}
	return searched, c.compact()
}

// findTwins returns those of their items that are not packed yet.
func (s *Store) findTwins(k *stock) map[*inventory.Item]bool {
	samples, seen := map[*inventory.Version][]sample{}, map[sample]int{}
	known := s.twins.samples
	s.twins.samples = map[sampled][]sample{}
	for _, v := range k.Versions() {
		id := sampled{v.Since, lengthOf(k, v)}
		if id.length < largeFile || s.stopping() {
			continue
		}
		samples[v] = known[id]
		if samples[v] == nil {
			samples[v] = s.sampleVersion(k, v, id.length)
		}
		s.twins.samples[id] = samples[v]
		for _, x := range samples[v] {
			seen[x]++
		}
	}
	twins := map[*inventory.Item]bool{}
	for v, all := range samples {
		shared := slices.DeleteFunc(slices.Clone(all), func(x sample) bool { return seen[x] == 1 })
		for _, item := range v.Items {
			if len(shared) > 0 && 2*len(shared) >= len(all) && item.Blob.Packed == 0 && (item.Held == "" || k.files[item.Held] != nil) {
				twins[item] = true
			}
		}
	}
	return twins
}

// lengthOf counts the bytes of a version as they are before packing.
func lengthOf(k *stock, v *inventory.Version) (length int64) {
	for _, item := range v.Items {
		if st := k.files[item.Held]; st != nil && item.Size >= largeFile {
			return st.Size
		}
		length += item.Length
	}
	return length
}

// sampleVersion reads at the multiples of a power of two, so that files of about the
// same length are read at the same places. What cannot be read has no sample.
func (s *Store) sampleVersion(k *stock, v *inventory.Version, length int64) (samples []sample) {
	stride := int64(1) << (bits.Len64(uint64(length)) - 4)
	for _, item := range v.Items {
		end := item.Offset + item.Length
		if st := k.files[item.Held]; st != nil {
			end = st.Size
		}
		for offset := (item.Offset + stride - 1) / stride * stride; offset+sampleSize <= end; offset += stride {
			data, err := s.readSample(item, offset)
			if x := (sample{offset, sha256.Sum256(data)}); err == nil && !slices.Contains(samples, x) {
				samples = append(samples, x)
			}
		}
	}
	return samples
}

func (s *Store) readSample(item *inventory.Item, offset int64) ([]byte, error) {
	if item.Held == "" {
		data, err := s.blobs.Get(item.Blob, item.Length)
		if err != nil {
			return nil, err
		}
		return data[offset-item.Offset:][:sampleSize], nil
	}
	file, err := s.folder.Root.Open(heldDir + item.Held)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, sampleSize)
	_, err = file.ReadAt(data, offset)
	return data, err
}
