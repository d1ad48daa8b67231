// Package auditindex owns an index of the audit log, by which the log is read a page or an
// action at a time. The index is in memory, and checks no hashes.
package auditindex

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unique"

	"parallax/audit"
)

const (
	maxLine = 1 << 20 // the log's own limit
	// tailSize is enough of a line's end to tell it by its hash.
	tailSize = 48
)

// An Index is safe for concurrent use. Its zero value is empty.
type Index struct {
	mu   sync.Mutex
	view *View
}

// A View is the log up to its last finished line.
type View struct {
	file  *os.File
	lines []line
	end   int64
	tail  []byte

	authors map[string]*Author
	actions
}

type line struct {
	start         int64
	size          int // 0 unless it is an entry
	kind, session unique.Handle[string]
}

// An Author is a session that the log knows.
type Author struct {
	Session, Agent     string
	First, Last        time.Time
	Opened             time.Time // the last time, if it ever had a token
	Snapshots, Blocked int
}

// Read takes in what is new in the log of a store, and calls work, which must not wait.
func (x *Index) Read(store *os.Root, work func(*View) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	file, err := store.OpenFile(audit.FileName, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("cannot read the audit log: %w", err)
	}
	defer file.Close()
	if x.view == nil || !x.view.continuedBy(file) {
		x.view = &View{authors: map[string]*Author{}, actions: newActions()}
	}
	x.view.file = file
	if err := x.view.extend(); err != nil {
		return fmt.Errorf("cannot read the audit log: %w", err)
	}
	return work(x.view)
}

// Drop frees the index until it is next read.
func (x *Index) Drop() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.view = nil
}

func (v *View) continuedBy(file *os.File) bool {
	got := make([]byte, len(v.tail))
	n, _ := file.ReadAt(got, v.end-int64(len(got))) // a failure shows again when it is read anew
	return bytes.Equal(got[:n], v.tail)
}

func (v *View) extend() error {
	info, err := v.file.Stat()
	if err != nil {
		return err
	}
	fresh := info.Size() - v.end
	reader := bufio.NewReaderSize(io.NewSectionReader(v.file, v.end, fresh), int(min(fresh+1, maxLine)))
	for size := 0; ; {
		text, err := reader.ReadSlice('\n')
		size += len(text)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		v.lines = append(v.lines, line{start: v.end})
		if size == len(text) {
			v.add(text)
		}
		v.end, v.tail = v.end+int64(size), append(v.tail[:0], text[max(0, len(text)-tailSize):]...)
		size = 0
	}
}

// add indexes the last line, if it is an entry.
func (v *View) add(text []byte) {
	e, ok := parse(text)
	if !ok {
		return
	}
	l := &v.lines[len(v.lines)-1]
	l.size, l.kind, l.session = len(text)-1, unique.Make(e.Type), unique.Make(e.Session)
	e.Line = len(v.lines)
	if e.Type == "store.created" { // its snapshots are numbered afresh
		clear(v.bySnapshot)
	}
	v.follow(e)
	if e.Session == "" {
		return
	}
	author := v.authors[e.Session]
	if author == nil {
		author = &Author{Session: e.Session}
		v.authors[e.Session] = author
	}
	author.add(e)
}

func (a *Author) add(e audit.Entry) {
	acted := e.Time
	switch e.Type {
	case typeOpened:
		a.Opened, a.Agent = e.Time, cmp.Or(openingOf(e).Agent, a.Agent)
	case "session.ended": // which may be noticed days later
		acted = cmp.Or(a.Last, e.Time)
	case "snapshot": // and so may this
		var data struct{ Began time.Time }
		_ = json.Unmarshal(e.Data, &data) // an entry that was tampered with has its own time
		acted = cmp.Or(data.Began, e.Time)
		a.Snapshots++
	case "action.blocked":
		a.Blocked++
	}
	a.First = cmp.Or(a.First, acted)
	if acted.After(a.Last) {
		a.Last = acted
	}
}

func parse(text []byte) (_ audit.Entry, ok bool) {
	var e struct {
		Seq           uint64
		Time          time.Time
		Type, Session string
		Data          json.RawMessage
	}
	ok = json.Unmarshal(text, &e) == nil && e.Seq != 0 && e.Type != ""
	return audit.Entry{Seq: e.Seq, Time: e.Time, Type: e.Type, Session: e.Session, Data: e.Data, Raw: text}, ok
}

// Lines is the number of the last line.
func (v *View) Lines() int { return len(v.lines) }

// Entry reads a line, counted from 1, and reports whether it is an entry. It leaves Prev and Hash to Raw.
func (v *View) Entry(number int) (_ audit.Entry, ok bool, _ error) {
	l := v.lines[number-1]
	text := make([]byte, l.size)
	if _, err := v.file.ReadAt(text, l.start); err != nil {
		return audit.Entry{}, false, fmt.Errorf("cannot read line %d of the audit log: %w", number, err)
	}
	e, ok := parse(text)
	e.Line = number
	return e, ok, nil
}

// Selects reports whether a line is an entry that passes a filter.
func (v *View) Selects(f audit.Filter, number int) bool {
	l := v.lines[number-1]
	if l.size == 0 || f.Session != "" && f.Session != l.session.Value() {
		return false
	}
	return len(f.Types) == 0 || slices.ContainsFunc(f.Types, func(t string) bool {
		return strings.HasPrefix(strings.ToLower(l.kind.Value())+".", strings.ToLower(t)+".")
	})
}

// Authors lists the sessions, in no order.
func (v *View) Authors() (authors []Author) {
	for _, author := range v.authors {
		authors = append(authors, *author)
	}
	return authors
}
