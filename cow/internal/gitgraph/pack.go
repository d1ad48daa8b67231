package gitgraph

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"sort"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

const (
	kindCommit = "commit"
	kindTree   = "tree"
	kindBlob   = "blob"
	kindTag    = "tag"

	offsetDelta, idDelta = 6, 7

	indexMagic = "\xfftOc\x00\x00\x00\x02"
	idsStart   = int64(len(indexMagic)) + 256*4
	maxChain   = 4095     // of deltas, as in git
	maxCached  = 32 << 20 // bytes for each pack
)

var packedKinds = map[byte]string{1: kindCommit, 2: kindTree, 3: kindBlob, 4: kindTag}

// A pack reads its index in place, as an undo asks for few of what may be millions of objects.
type pack struct {
	stem        string
	index, data *io.SectionReader
	idSize      int64
	fanout      [256]uint32

	cache  map[int64]object
	cached int
}

func openPack(files Files, stem string, idSize int) (*pack, error) {
	index, errIndex := files.Open(stem + ".idx")
	data, errData := files.Open(stem + ".pack")
	if err := errors.Join(errIndex, errData); err != nil {
		return nil, err
	}
	p := &pack{stem: stem, index: index, data: data, idSize: int64(idSize), cache: map[int64]object{}}
	if string(p.bytes(0, int64(len(indexMagic)))) != indexMagic {
		return nil, ErrDamaged
	}
	err := binary.Read(io.NewSectionReader(index, int64(len(indexMagic)), idsStart), binary.BigEndian, &p.fanout)
	if err != nil || idsStart+p.count()*(p.idSize+8) > index.Size() {
		return nil, errors.Join(ErrDamaged, err)
	}
	return p, nil
}

func (p *pack) count() int64 { return int64(p.fanout[255]) }

// bytes returns a part of the index. Where that cannot be read it has zeros, which match no id and no object.
func (p *pack) bytes(offset, size int64) []byte {
	buf := make([]byte, size)
	if n, _ := p.index.ReadAt(buf, offset); n < len(buf) {
		clear(buf)
	}
	return buf
}

func (p *pack) id(i int64) []byte { return p.bytes(idsStart+i*p.idSize, p.idSize) }

func (p *pack) all(holds func(id string) bool) bool {
	for i := range p.count() {
		if !holds(hex.EncodeToString(p.id(i))) {
			return false
		}
	}
	return true
}

func (p *pack) find(id string) (offset int64, found bool) {
	raw, _ := hex.DecodeString(id)
	if int64(len(raw)) != p.idSize {
		return 0, false
	}
	first := int64(0)
	if raw[0] > 0 {
		first = int64(p.fanout[raw[0]-1])
	}
	i, found := sort.Find(int(int64(p.fanout[raw[0]])-first), func(i int) int { return bytes.Compare(raw, p.id(first+int64(i))) })
	if !found {
		return 0, false
	}
	const large = 1 << 31 // the rest is a place in a table of 64-bit offsets
	offsets := idsStart + p.count()*(p.idSize+4)
	offset = int64(binary.BigEndian.Uint32(p.bytes(offsets+(first+int64(i))*4, 4)))
	if offset >= large {
		offset = int64(binary.BigEndian.Uint64(p.bytes(offsets+p.count()*4+(offset-large)*8, 8)))
	}
	return offset, true
}

func (p *pack) read(offset int64, depth int, blobs bool) (object, error) {
	if o, known := p.cache[offset]; known && (o.data != nil || !blobs) {
		return o, nil
	}
	if depth > maxChain || offset <= 0 || offset >= p.data.Size() {
		return object{}, ErrDamaged
	}
	o, err := p.decode(offset, depth, blobs)
	if err != nil {
		return object{}, err
	}
	if p.cached > maxCached {
		clear(p.cache)
		p.cached = 0
	}
	p.cache[offset], p.cached = o, p.cached+len(o.data)
	return o, nil
}

// decode leaves out the contents of a blob, unless blobs are asked for.
func (p *pack) decode(offset int64, depth int, blobs bool) (object, error) {
	r := bufio.NewReader(io.NewSectionReader(p.data, offset, p.data.Size()-offset))
	kind, base, err := p.header(r, offset)
	if err != nil {
		return object{}, errors.Join(ErrDamaged, err)
	}
	o := object{kind: packedKinds[kind]}
	isDelta := o.kind == ""
	if isDelta {
		o, err = p.read(base, depth+1, blobs)
	}
	if err != nil || o.kind == kindBlob && !blobs {
		return o, err
	}
	data, err := inflate(r)
	if err == nil && isDelta {
		data, err = patch(o.data, data)
	}
	if err != nil {
		return object{}, errors.Join(ErrDamaged, err)
	}
	return object{o.kind, data}, nil
}

// header returns the kind of the object at offset and, for a delta, the offset of its base.
func (p *pack) header(r *bufio.Reader, offset int64) (kind byte, base int64, err error) {
	b, err := r.ReadByte()
	kind = b >> 4 & 7
	for err == nil && b >= 0x80 { // the size, which inflating tells too
		b, err = r.ReadByte()
	}
	switch {
	case err != nil:
	case kind == offsetDelta:
		base, err = gitbinary.ReadVariableWidthInt(r)
		base = offset - base
	case kind == idDelta:
		id := make([]byte, p.idSize)
		_, err = io.ReadFull(r, id)
		base, _ = p.find(hex.EncodeToString(id))
	}
	return kind, base, err
}

func inflate(r io.Reader) ([]byte, error) {
	inflated, err := zlib.NewReader(r)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(inflated, maxObject))
}

// patch first looks at the size that a delta claims for its result, which follows that of its base.
func patch(base, delta []byte) ([]byte, error) {
	_, n := binary.Uvarint(delta)
	if size, m := binary.Uvarint(delta[max(n, 0):]); n <= 0 || m <= 0 || size > maxObject {
		return nil, ErrDamaged
	}
	return packfile.PatchDelta(base, delta)
}
