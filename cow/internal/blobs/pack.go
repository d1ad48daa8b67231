package blobs

import (
	"bytes"
	"crypto/sha256"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// After its salt, a packed blob has the SHA-256 of its bytes, and then their zstd
// frame. That digest finds duplicates, and is erased with the blob.
type key [sha256.Size]byte

var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxSize)) // only bad options fail
	return d
})

func unpack(packed []byte, size int64) ([]byte, error) {
	data, err := decoder().DecodeAll(packed[min(len(packed), len(key{})):], make([]byte, 0, size))
	if err != nil || int64(len(data)) != size {
		return nil, ErrDamaged
	}
	return data, nil
}

// A Packer compresses blobs, and stores equal ones once.
type Packer struct {
	store   *Store
	encoder *zstd.Encoder
	known   map[key]Ref
	pretend int64 // unless 0, where the next blob would go
}

// NewPacker returns a packer that knows no blob yet.
func (s *Store) NewPacker() *Packer {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(MaxSize), zstd.WithEncoderCRC(false))
	return &Packer{store: s, encoder: encoder, known: map[key]Ref{}}
}

// Pretend makes Pack store nothing. Its Refs then only say how large blobs would be, and which are shared.
func (p *Packer) Pretend() { p.pretend = 1 << 62 }

// Reset makes p know no blob.
func (p *Packer) Reset() { p.known = map[key]Ref{} }

// Know offers a packed blob for reuse.
func (p *Packer) Know(ref Ref) {
	var k key
	if _, err := p.store.ReadAt(k[:], ref.Pos+saltSize); err == nil {
		p.known[k] = ref
	}
}

// Pack returns a packed blob that holds data.
func (p *Packer) Pack(data []byte) (ref Ref, err error) {
	k := key(sha256.Sum256(data))
	if ref, known := p.known[k]; known && (p.pretend != 0 || p.holds(ref, data)) {
		return ref, nil
	}
	blob := p.encoder.EncodeAll(data, append(make([]byte, saltSize), k[:]...))
	ref = Ref{Digest: saltAndDigest(blob), Packed: int64(len(blob) - saltSize)}
	if p.pretend != 0 {
		ref.Pos = p.pretend
		p.known[k], p.pretend = ref, p.pretend+int64(len(blob))
		return ref, nil
	}
	if ref.Pos, err = p.store.Append(blob); err != nil {
		return ref, err
	} else if !p.holds(ref, data) {
		return ref, ErrDamaged
	}
	p.known[k] = ref
	return ref, nil
}

// holds reads a blob back, as a sound copy is about to be given up for it.
func (p *Packer) holds(ref Ref, data []byte) bool {
	have, err := p.store.Get(ref, int64(len(data)))
	return err == nil && bytes.Equal(have, data)
}
