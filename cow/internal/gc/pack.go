package gc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

const (
	// maxPacked is the size of the largest deleted file that is packed though it has no
	// duplicate. A larger one stays as it is, so that it comes back without a copy.
	maxPacked = 64 << 20

	packingRoom = maxPacked + reserve.Size // that packing leaves on the disk
)

// A packing moves pre-images into packed blobs. Nothing plain is erased before its
// packed form is on the disk. So: blobs, records, sync, erase.
type packing struct {
	*Survey
	packer *blobs.Packer
	count  int
	dry    bool // it only changes the survey, to what it would be

	// The batch so far.
	bytes  int64
	cooled []journal.Record
	files  map[string]packedFile
}

type packedFile struct {
	stamp  tree.Stamp
	blocks []journal.Record
}

// pack does so for the large files that have duplicates, and for the items that are cold. It returns how many that were.
func (c *collection) pack() (int, error) {
	k, before, dry := c.survey, c.packBefore, c.DryRun
	duplicates := c.samples.findDuplicates(k)
	if before == 0 && len(duplicates) == 0 {
		return 0, nil
	}
	p := newPacking(k, dry)
	for _, item := range k.Items {
		if p.Tasks.Stopping() || p.Reserve.Free() < packingRoom {
			break
		}
		var err error
		switch st := k.Files[item.Held]; {
		case item.Time >= before && !duplicates[item] || item.Blob.Packed != 0:
		case item.Held == "":
			err = p.packBlob(item)
		case st == nil || st.Mode&unix.S_IFMT != unix.S_IFREG || item.Altered(st): // which is for Check to report
		case (st.Size <= maxPacked || duplicates[item]) && !k.Held.InUse(item.Held):
			err = p.packFile(item.Held, item.Sum)
		}
		if err == nil && !dry && (p.bytes >= maxPacked || len(p.cooled)+len(p.files) >= batchSize*16) {
			err = p.commit()
		}
		if err != nil {
			return p.count, err
		}
	}
	if dry {
		return p.pretend(), nil
	}
	err := p.commit()
	return p.count, err
}

func newPacking(k *Survey, dry bool) *packing {
	p := &packing{Survey: k, packer: k.Blobs.NewPacker(), dry: dry, files: map[string]packedFile{}}
	if dry {
		p.packer.Pretend()
	}
	for _, ref := range k.baseline.Known() {
		if ref.Packed != 0 {
			p.packer.Know(ref)
		}
	}
	known := map[int64]bool{}
	for _, item := range k.Items {
		if item.Blob.Packed != 0 && !known[item.Blob.Pos] {
			p.packer.Know(item.Blob)
			known[item.Blob.Pos] = true
		}
	}
	return p
}

// pretend is commit for a dry run.
func (p *packing) pretend() (count int) {
	files := map[string][]journal.Record{}
	for held, file := range p.files {
		files[held] = file.blocks
	}
	p.Repack(files)
	return len(p.cooled) + len(files)
}

func (p *packing) packBlob(item *inventory.Item) error {
	data, err := p.Blobs.Get(item.Blob, item.Length)
	if errors.Is(err, blobs.ErrDamaged) {
		return nil // it is for Check to report
	} else if err != nil {
		return err
	}
	r := journal.Record{Kind: journal.Cooled, Offset: item.Record}
	if r.Blob, err = p.packer.Pack(data); err != nil {
		return err
	}
	p.cooled, p.bytes = append(p.cooled, r), p.bytes+item.Length
	if p.dry {
		item.Blob = r.Blob
	}
	return nil
}

// packFile passes over a file that could not be made again just as it is.
func (p *packing) packFile(held string, sum blobs.Ref) error {
	file, err := p.Held.Open(held)
	if err != nil {
		return nil //nolint:nilerr // it is unreadable, or a rollback has fetched it
	}
	defer file.Close()
	f := &tree.File{FD: int(file.Fd())}
	if _, err := unix.Fgetxattr(f.FD, tree.HollowMark, nil); p.Tree.HasBase() && !errors.Is(err, unix.ENODATA) {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Fstat(f.FD, &st); err != nil || st.Nlink != 1 ||
		os.Geteuid() != 0 && (int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid()) {
		return err
	}
	packed := packedFile{stamp: tree.StampOf(&st)}
	err = f.Extents(spans.Span{End: st.Size}, func(part spans.Span, hole bool) error {
		for part.Len() > 0 {
			r := journal.Record{Kind: journal.Blocks, Path: held, Offset: part.Start, Length: part.Len()}
			if !hole {
				r.Length = min(r.Length, blobs.PieceSize)
				if err := p.packPiece(f, &r, min(st.Size-r.Offset, st.Blocks*512)); err != nil {
					return err
				}
			}
			packed.blocks, part.Start = append(packed.blocks, r), part.Start+r.Length
		}
		return nil
	})
	if now, _ := f.Stamp(); now != packed.stamp {
		return nil // it is being written to
	}
	if err == nil { // last, so that it vouches for what was read
		err = p.Held.Check(held, sum)
	}
	if errors.Is(err, blobs.ErrDamaged) || errors.Is(err, tree.ErrInterrupted) {
		return nil // it is for Check to report
	}
	if err == nil {
		p.files[held], p.bytes = packed, p.bytes+st.Size
	}
	return err
}

// packPiece gives r its blob. It gives up if that took room, and the rest of the file may not fit.
func (p *packing) packPiece(f *tree.File, r *journal.Record, rest int64) (err error) {
	data, end := make([]byte, r.Length), p.Blobs.End()
	if _, err := f.ReadAt(data, r.Offset); err != nil {
		return err
	}
	r.Blob, err = p.packer.Pack(data)
	if err == nil && (p.Tasks.Stopping() || r.Blob.Pos >= end && p.Reserve.Free() < rest+reserve.Size) {
		return tree.ErrInterrupted
	}
	return err
}

// idle reports whether a held file is as it was packed, and nobody can write to it.
func (p *packing) idle(held string, n *tree.Inode, st *unix.Stat_t) bool {
	return !p.Tree.Shared(n) && tree.StampOf(st) == p.files[held].stamp
}

func (p *packing) commit() error {
	if len(p.cooled)+len(p.files) == 0 {
		return nil
	}
	if err := p.Blobs.Sync(); err != nil {
		return err
	}
	for i := range p.cooled {
		if err := p.rec.Append(&p.cooled[i]); err != nil {
			return err
		}
	}
	var recorded []string
	for held := range p.files {
		err := p.rec.Exclusive(func() error {
			ok, err := p.record(held)
			if ok {
				recorded = append(recorded, held)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := p.Sync(); err != nil {
		return err
	}
	p.Erasing.Lock()
	err := p.discard(recorded, p.idle)
	p.Erasing.Unlock()
	p.count += len(p.cooled) + len(recorded)
	p.bytes, p.cooled, p.files = 0, nil, map[string]packedFile{}
	return err
}

// record captures the whole of a held file, as if it were about to be overwritten.
func (p *packing) record(held string) (bool, error) {
	var st unix.Stat_t
	n, err := p.Tree.Resolve(held, &st)
	if err != nil {
		return false, nil //nolint:nilerr // a rollback has fetched it
	}
	defer p.Tree.Release(n, 1)
	if !p.idle(held, n, &st) {
		return false, nil
	}
	r := journal.Record{Kind: journal.Attrs, Flags: journal.Counted, Path: held}
	if r.Attrs, r.Stamp, err = p.Tree.Examine(n); err != nil {
		return false, err
	}
	for _, r := range append([]journal.Record{r}, p.files[held].blocks...) {
		if err := p.rec.Log.Append(&r); err != nil {
			return false, err
		}
	}
	return true, nil
}
