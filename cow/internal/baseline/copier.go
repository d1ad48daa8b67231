package baseline

import (
	"errors"
	"io"
	"os"
	"time"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

var errChanged = errors.New("it changed while it was being read")

// A job is the reading of one file. It has all that it needs, so that no lock is held meanwhile.
type job struct {
	node     *node
	path     string
	status   status
	previous *contents // whose blobs may serve again
	mayCopy  bool

	result *contents
	racy   bool
	rest   time.Duration // before the file is worth reading again
	err    error
}

func newJob(n *node) *job {
	j := &job{node: n, path: n.path(), status: n.status}
	if c := n.contents; c != nil && c.link == 0 {
		j.previous = &contents{size: c.size, pieces: c.pieces, object: c.object}
	}
	return j
}

// A copier secures the contents of files. It serves one goroutine.
type copier struct {
	disk    *disk
	store   *blobs.Store
	packer  *blobs.Packer
	objects *gitobjects.Reader // nil if they are not worth a look
	links   links
	buf     []byte
}

func (c *copier) run(j *job) {
	began := time.Now()
	j.rest = task.Measure(func() { j.err = c.read(j) })
	j.racy = recent(j.status.ctime, began)
}

func (c *copier) read(j *job) error {
	file, err := c.disk.open(j.path)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := c.disk.look(int(file.Fd()), "")
	if err != nil || before.ino != j.status.ino || before.mode != j.status.mode || before.size < j.status.size {
		return errors.Join(err, errChanged)
	}
	if j.result, err = c.secure(j, file, before.sparse); err != nil {
		return err
	}
	after, err := c.disk.look(int(file.Fd()), "")
	if err != nil || after.status == j.status {
		return err
	}
	// A log never stands still. If it has kept what it had and grown, its beginning is the state that was asked for.
	if p := j.previous; p != nil && p.size > 0 && p.size <= j.status.size && after.size > j.status.size && !j.result.clone && p.matches(file, c.store) {
		return nil
	}
	return errChanged
}

// errNoCopy is for a file that can be had only by a copy, and may not have one.
var errNoCopy = errors.New("it is too large to copy")

func (c *copier) secure(j *job, file *os.File, sparse bool) (*contents, error) {
	size := j.status.size
	if c.buf == nil {
		c.buf = make([]byte, blobs.PieceSize)
	}
	if c.objects != nil && size > 0 && size <= maxObject && !sparse {
		id, err := gitobjects.IDOf(io.NewSectionReader(file, 0, size), size, c.buf)
		if err != nil {
			return nil, err
		}
		if object := c.objects.Find(id); object != nil {
			return &contents{size: size, object: object}, nil
		}
	}
	if j.mayCopy {
		return c.copy(j, file)
	}
	if size >= leastLinked {
		if ino, err := c.links.clone(file); err == nil {
			return &contents{size: size, link: ino, clone: true}, nil
		}
	}
	return nil, errNoCopy
}

func (c *copier) copy(j *job, file *os.File) (*contents, error) {
	if j.previous != nil {
		for _, piece := range j.previous.pieces {
			if piece.Ref.Packed != 0 {
				c.packer.Know(piece.Ref)
			}
		}
	}
	result := &contents{size: j.status.size}
	add := func(part spans.Span, hole bool) (err error) {
		for part.Len() > 0 {
			piece := blobs.Piece{Span: part}
			if !hole {
				piece.End = min(part.End, part.Start+blobs.PieceSize)
				data := c.buf[:piece.Len()]
				if _, err := file.ReadAt(data, piece.Start); err != nil {
					return errors.Join(err, errChanged)
				}
				if piece.Ref, err = c.packer.Pack(data); err != nil {
					return err
				}
			}
			result.pieces, part.Start = append(result.pieces, piece), piece.End
		}
		return nil
	}
	const block = 4096 // no hole fits into less
	whole := spans.Span{End: result.size}
	if result.size < block {
		return result, add(whole, false)
	}
	return result, (&tree.File{FD: int(file.Fd())}).Extents(whole, add)
}
