package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/internal/textfile"
)

// The limits that docs/sandbox.md states.
const (
	maxNotes = 32
	maxNote  = 2 << 10
	// MaxFile bounds what a session can make every later one read.
	MaxFile = 64 << 10
)

// Lines gives notes the form in which they are judged and stored: an item of a list each.
// On one line, a note cannot pose as a heading, or as the end of the file.
func Lines(notes []string) (lines []string, _ error) {
	if len(notes) > maxNotes {
		return nil, fmt.Errorf("there are %d notes, and the limit is %d", len(notes), maxNotes)
	}
	for _, note := range notes {
		note = strings.TrimPrefix(strings.Join(strings.Fields(note), " "), "- ")
		switch {
		case len(note) > maxNote:
			return nil, fmt.Errorf("a note has %d bytes, and the limit is %d", len(note), maxNote)
		case !utf8.ValidString(note) || strings.ContainsFunc(note, hidden):
			return nil, errors.New("a note holds a character that its readers could not see")
		case note != "" && !slices.Contains(lines, "- "+note):
			lines = append(lines, "- "+note)
		}
	}
	if len(lines) == 0 {
		return nil, errors.New("there is no note")
	}
	return lines, nil
}

// hidden spares the joiners that emoji and some scripts need.
func hidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) && r != '\u200c' && r != '\u200d'
}

// A Mount is told of what a Writer has changed.
type Mount interface {
	WhileServing(work func() error) error
	Refresh(cow.Stale) error
}

// A Writer adds notes straight to the store, as the mount refuses a session's writes to memory.
// It is safe for concurrent use.
type Writer struct {
	Store *cow.Store
	Mount Mount

	mu sync.Mutex // held from reading a file until notes are added to it
}

// Add appends those lines that the file lacks, as a captured change, and syncs it. The path is free of symlinks.
func (w *Writer) Add(cause *cow.Cause, path string, lines []string) (added int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err = w.Mount.WhileServing(func() (err error) {
		added, err = w.add(cause, path, lines)
		return err
	})
	return added, err
}

func (w *Writer) add(cause *cow.Cause, path string, lines []string) (added int, err error) {
	store := w.Store
	var st unix.Stat_t
	name := cow.Name{Dir: store.Files.Root(), Base: path}
	for {
		folder, rest, deeper := strings.Cut(name.Base, "/")
		if !deeper {
			break
		} else if name.Dir, err = store.Files.Lookup(cow.Name{Dir: name.Dir, Base: folder}, &st); err != nil {
			return 0, fmt.Errorf("find the folder of %s: %w", path, err)
		}
		defer store.Files.Release(name.Dir, 1)
		name.Base = rest
	}
	event := cow.Event{Name: name, Path: path}
	event.Is, err = store.Files.Lookup(name, &st)
	if errors.Is(err, unix.ENOENT) {
		event.Created = true
		err = store.Change(cause, func(tx *cow.Tx) (err error) {
			event.Is, err = tx.Make(name, cow.Spec{Mode: unix.S_IFREG | 0o644}, &st)
			return err
		})
	}
	if err != nil {
		return 0, fmt.Errorf("open %s: %w", path, err)
	}
	file := event.Is
	defer store.Files.Release(file, 1)
	if added, err = appendLines(store, cause, file, &st, lines); err != nil {
		err = fmt.Errorf("add to %s: %w", path, err)
	}
	if added == 0 && !event.Created {
		return 0, err
	}
	stale := cow.Stale{Names: map[cow.Name]bool{name: true}, Inodes: map[*cow.Inode]bool{file: true, name.Dir: true}, Events: []cow.Event{event}}
	return added, errors.Join(err, w.Mount.Refresh(stale), store.Files.Sync(file, false), store.Files.Sync(name.Dir, false))
}

func appendLines(store *cow.Store, cause *cow.Cause, file *cow.Inode, st *unix.Stat_t, lines []string) (int, error) {
	errFull := fmt.Errorf("it would grow past %d KiB; ask the user to shorten it", MaxFile>>10)
	switch {
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
		return 0, errors.New("it is not a regular file")
	case st.Mode&0o200 == 0:
		return 0, errors.New("the user has made it read-only")
	case st.Size > MaxFile:
		return 0, errFull
	}
	old := make([]byte, st.Size)
	size, err := store.Files.ReadAt(file, old, 0)
	if err != nil {
		return 0, err
	}
	text, added, err := addition(string(old[:size]), lines)
	if err != nil || added == 0 {
		return 0, err
	} else if size+len(text) > MaxFile {
		return 0, errFull
	}
	return added, store.Change(cause, func(tx *cow.Tx) error {
		// The owner may have written meanwhile.
		if err := tx.Stat(file, st); err != nil {
			return err
		}
		written, _, err := tx.Append(file, []byte(text))
		if err != nil && written > 0 {
			return errors.Join(err, tx.Truncate(file, st.Size))
		}
		return err
	})
}

// addition keeps to the file's kind of line break.
func addition(old string, lines []string) (text string, added int, _ error) {
	if strings.Contains(old, "\x00") {
		return "", 0, errors.New("it is not UTF-8; ask the user to save it in that encoding")
	}
	end := "\n"
	if strings.Contains(old, "\r\n") {
		end = "\r\n"
	}
	old = string(textfile.Decode([]byte(old)))
	if old != "" && !strings.HasSuffix(old, "\n") {
		text = end
	}
	for _, line := range lines {
		if !strings.Contains("\n"+old+end, "\n"+line+end) {
			text, added = text+line+end, added+1
		}
	}
	return text, added, nil
}
