package baseline

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/klauspost/compress/zstd"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/wire"
)

// The file is a series of batches. The first has every directory, and each later one those that have changed.

const (
	headerSize = 8
	maxBatch   = 4 << 30 // unpacked
)

// ErrDamaged reports a file that has lost more than its last batch.
var ErrDamaged = errors.New("the table of the baseline is damaged")

var encoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // only bad options fail
	return e
})

// A file is what is known of the table on the disk.
type file struct {
	folder     *folder.Folder
	pos        int64 // in the journal
	first, all int64 // the sizes of its first batch, and of all; 0 if it is to be written anew
	edition    int   // counts the times that it was found wanting
}

func (f *file) invalidate() { f.first, f.all, f.edition = 0, 0, f.edition+1 }

// outgrown reports whether the next batch should replace the file.
func (f *file) outgrown() bool { return f.all == 0 || f.all > 2*f.first+64<<10 }

// load returns the table as of the last sound batch, if there is one.
func (f *file) load(folds bool) (*table, error) {
	data, err := f.folder.Root.ReadFile(folder.BaselineFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBatch))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	var last *batch
	listings := map[uint64][]entry{}
	f.first, f.all = 0, 0
	for len(data) > 0 {
		b, size := decodeBatch(decoder, data)
		if b == nil {
			if last == nil || size < len(data) { // a crash tears only the last
				err = ErrDamaged
			}
			f.invalidate()
			break
		}
		for _, l := range b.listings {
			listings[l.id] = l.entries
		}
		last, data, f.all = b, data[size:], f.all+int64(size)
		if f.first == 0 {
			f.first = f.all
		}
	}
	if last == nil {
		return nil, ErrDamaged
	}
	f.pos = last.pos
	return last.table(listings, folds), err
}

// decodeBatch returns nil unless data begins with a sound one, and the size that it has or claims.
func decodeBatch(decoder *zstd.Decoder, data []byte) (*batch, int) {
	if len(data) < headerSize {
		return nil, len(data)
	}
	size := headerSize + int(binary.LittleEndian.Uint32(data))
	if size == headerSize { // a power cut can leave zeros
		return nil, len(data)
	}
	if size > len(data) || crc32.ChecksumIEEE(data[headerSize:size]) != binary.LittleEndian.Uint32(data[4:]) {
		return nil, size
	}
	var b batch
	if plain, err := decoder.DecodeAll(data[headerSize:size], nil); err != nil || wire.Decode(plain, &b) != nil {
		return nil, size
	}
	return &b, size
}

func frame(plain []byte) []byte {
	data := encoder().EncodeAll(plain, make([]byte, headerSize))
	binary.LittleEndian.PutUint32(data, uint32(len(data)-headerSize))
	binary.LittleEndian.PutUint32(data[4:], crc32.ChecksumIEEE(data[headerSize:]))
	return data
}

func (f *file) write(data []byte, anew bool) error {
	if anew {
		return errors.Join(f.removeLeftovers(), f.folder.Replace(folder.BaselineFile, data))
	}
	out, err := f.folder.Root.OpenFile(folder.BaselineFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return errors.Join(err, out.Sync(), out.Close())
}

// removeLeftovers is for the files that a crash has left half written, which may have forgotten digests.
func (f *file) removeLeftovers() error {
	dir, base := path.Split(folder.BaselineFile)
	names, err := fs.Glob(f.folder.Root.FS(), dir+"."+base+"*")
	for _, name := range names {
		err = errors.Join(err, f.folder.Root.Remove(name))
	}
	return err
}

// Save puts the table on the disk. It names only what is there already. So: blobs, records, links, table.
func (b *Baseline) Save() error { return b.save(false) }

// save writes an unchanged table too, if its position matters.
func (b *Baseline) save(always bool) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	var plain []byte
	var was file
	var pos int64
	b.withTable(func(t *table) {
		if t.pos < 0 || len(t.unsaved) == 0 && b.file.all > 0 && (!always || b.file.pos == t.pos) {
			return
		}
		was, pos = b.file, t.pos
		plain = wire.Append(nil, t.batch(was.outgrown()))
		t.unsaved = map[*node]bool{}
	})
	if plain == nil {
		return nil
	}
	data := frame(plain)
	err := errors.Join(b.rec.ConfirmLast(), b.rec.Sync(), b.links.sync())
	if err == nil {
		err = was.write(data, was.outgrown())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch size := int64(len(data)); {
	case err != nil || b.file.edition != was.edition:
		b.file.invalidate()
		if b.table != nil {
			b.table.changed(b.table.root)
		}
	case was.outgrown():
		b.file.pos, b.file.first, b.file.all = pos, size, size
	default:
		b.file.pos, b.file.all = pos, was.all+size
	}
	if err != nil {
		return fmt.Errorf("save the baseline: %w", err)
	}
	return nil
}
