package tree

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
)

// Extents calls each for the stretches of data and of hole that make up span.
// What lies past the end of the file counts as a hole.
func (f *File) Extents(span spans.Span, each func(part spans.Span, hole bool) error) error {
	for span.Len() > 0 {
		end, err := unix.Seek(f.FD, span.Start, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return each(span, true)
		}
		hole := end > span.Start
		if err == nil && !hole {
			end, err = unix.Seek(f.FD, span.Start, unix.SEEK_HOLE)
		}
		if err != nil {
			return err
		}
		part := spans.Span{Start: span.Start, End: min(end, span.End)}
		if err := each(part, hole); err != nil {
			return err
		}
		span.Start = part.End
	}
	return nil
}

// CopyFrom fills the empty file f from src. It shares blocks where the
// filesystem can, and keeps holes.
func (f *File) CopyFrom(src *File) error {
	if unix.IoctlFileClone(f.FD, src.FD) == nil {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Fstat(src.FD, &st); err != nil {
		return err
	}
	err := src.Extents(spans.Span{End: st.Size}, func(part spans.Span, hole bool) error {
		if hole {
			return nil
		}
		_, err := f.CopyRange(part.Start, src, part)
		return err
	})
	if err != nil {
		return err
	}
	return unix.Ftruncate(f.FD, st.Size)
}

// CopyRange copies span of src to offset, and stops early at the end of src.
func (f *File) CopyRange(offset int64, src *File, span spans.Span) (done int64, err error) {
	for done < span.Len() {
		from, to := span.Start+done, offset+done
		n, err := unix.CopyFileRange(src.FD, &from, f.FD, &to, int(span.Len()-done), 0)
		if errors.Is(err, unix.EXDEV) || errors.Is(err, unix.ENOTSUP) {
			n, err := io.Copy(io.NewOffsetWriter(f, to), io.NewSectionReader(src, from, span.Len()-done))
			return done + n, err
		} else if n <= 0 {
			return done, err
		}
		done += int64(n)
	}
	return done, nil
}

// Truncate is ftruncate(2). ext4 takes a file that was emptied for one that is being replaced, and
// writes it out when it is closed. So one that is empty already, as an installer's is, only gets a new time.
func (f *File) Truncate(size int64) error {
	var st unix.Stat_t
	blank := size == 0 && unix.Fstat(f.FD, &st) == nil && st.Size == 0 && st.Blocks == 0 && st.Mode&(unix.S_ISUID|unix.S_ISGID) == 0
	if blank && f.SetTimes(unix.Timespec{Nsec: unix.UTIME_OMIT}, unix.Timespec{Nsec: unix.UTIME_NOW}) == nil {
		return nil
	}
	return unix.Ftruncate(f.FD, size)
}

// Punch makes span, which lies within the file, read as zeros: a hole if it can.
func (f *File) Punch(span spans.Span) error {
	err := unix.Fallocate(f.FD, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, span.Start, span.Len())
	if !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	zeros := make([]byte, 64<<10)
	for ; span.Len() > 0; span.Start += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(span.Len(), int64(len(zeros)))], span.Start); err != nil {
			return err
		}
	}
	return nil
}
