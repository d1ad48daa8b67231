package evidence

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// maxFile is the size of the largest file that is read: the index of a few million paths.
const maxFile = 256 << 20

// Why a file cannot be read as it was.
var (
	errAbsent  = errors.New("it was not there")
	errUnknown = errors.New("it cannot be told what was there")
)

// Files reads files as they were. It names them by absolute paths, since a
// repository may begin above the workspace. Of what lies there, only the present is known.
type Files struct {
	Timeline  *Timeline
	Until     time.Time // the timeline has all changes before
	Workspace *os.Root  // beneath the mount
	Dir       string    // its path
	Held      string    // the directory of deleted files, in the workspace
	Blobs     *blobs.Store
}

// PresentFiles returns those of a store's workspace, with no history. If that fails, they have no path.
func PresentFiles(f *folder.Folder) (*Files, error) {
	store, err := os.Readlink(f.Link()) // the workspace may have been renamed
	return &Files{Timeline: NewTimeline(), Until: time.Now().Add(time.Hour), Workspace: f.Workspace, Dir: path.Dir(store)}, err
}

// A place is a path of the present, in the workspace or outside it.
type place struct {
	name    string
	outside bool
}

// A file is one of a moment.
type file struct {
	trail
	place
	size int64
}

func (s *Files) locate(name string, at moment) (f file) {
	inner, inside := strings.CutPrefix(name, s.Dir+"/")
	if !inside {
		return file{trail: trail{rest: name}, place: place{name, true}}
	}
	f.trail = s.Timeline.trace(inner, at.pos)
	f.name = f.rest
	if journal.IsHeld(f.rest) {
		f.name = s.Held + f.rest
	}
	return f
}

func (s *Files) stat(p place) (fs.FileInfo, error) {
	if p.outside {
		return os.Lstat(p.name)
	}
	return s.Workspace.Lstat(p.name)
}

// had reports whether a file is known to have been there.
func (s *Files) had(name string, at moment) bool {
	f := s.locate(name, at)
	if f.first != nil || f.rest == "" {
		return f.first != nil
	}
	info, err := s.stat(f.place)
	return err == nil && !info.IsDir()
}

// find fails with errAbsent if no regular file was there, and else unless it is known as it was.
func (s *Files) find(name string, at moment) (file, error) {
	f := s.locate(name, at)
	if f.first == nil && f.rest == "" {
		return f, errAbsent
	}
	var mtime int64
	if f.attrs != nil {
		f.size, mtime = f.attrs.size, f.attrs.mtime
	} else {
		info, err := s.stat(f.place)
		switch {
		case f.first == nil && (err == nil && info.IsDir() || tree.IsGone(err) && s.goneEarlier(f.place)):
			return f, errAbsent
		case err != nil || !info.Mode().IsRegular():
			return f, errUnknown
		}
		f.size, mtime = info.Size(), info.ModTime().UnixNano()
	}
	if mtime > at.time || f.size > maxFile { // it was written since, with no record
		return f, errUnknown
	}
	return f, nil
}

// goneEarlier reports whether a missing file cannot have gone after the end of the timeline.
func (s *Files) goneEarlier(p place) bool {
	for {
		p.name = path.Dir(p.name)
		info, err := s.stat(p)
		if !tree.IsGone(err) || p.name == "." || p.name == "/" {
			return err == nil && info.Sys().(*syscall.Stat_t).Ctim.Nano() <= s.Until.UnixNano()
		}
	}
}

// An edition tells the versions of a file apart: by the first change to it, and where it is now.
type edition struct {
	first *change
	place place
	at    moment // if those are not known
}

func (s *Files) edition(name string, at moment) (edition, error) {
	f, err := s.find(name, at)
	return edition{first: f.first, place: f.place}, err
}

func (s *Files) read(name string, at moment) ([]byte, error) {
	f, err := s.find(name, at)
	if err != nil {
		return nil, err
	}
	return s.contents(f)
}

// contents takes each byte from the oldest patch that has it, and else from the present.
func (s *Files) contents(f file) ([]byte, error) {
	data := make([]byte, f.size)
	var known spans.Set
	for _, patch := range f.patches {
		for _, gap := range known.Missing(spans.Span{Start: patch.span.Start, End: min(patch.span.End, f.size)}) {
			saved, err := s.Blobs.Get(patch.blob, patch.span.Len())
			if err != nil {
				return nil, errUnknown
			}
			copy(data[gap.Start:gap.End], saved[gap.Start-patch.span.Start:])
			known.Add(gap)
		}
	}
	for _, gap := range known.Missing(spans.Span{End: f.size}) {
		if s.readRest(f, data[gap.Start:gap.End], gap.Start) != nil {
			return nil, errUnknown
		}
	}
	return data, nil
}

func (s *Files) readRest(f file, buf []byte, offset int64) error {
	open := s.Workspace.OpenFile
	if f.outside {
		open = os.OpenFile
	}
	rest, err := open(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer rest.Close()
	info, err := rest.Stat()
	if err != nil || !info.Mode().IsRegular() || f.mtime != 0 && f.mtime != info.ModTime().UnixNano() {
		return errUnknown
	}
	_, err = io.ReadFull(io.NewSectionReader(rest, offset, int64(len(buf))), buf)
	return err
}
