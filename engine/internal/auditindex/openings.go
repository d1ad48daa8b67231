package auditindex

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"parallax/audit"
)

// An Opening is the start of a session that had a token: an agent's, or that of "parallax run".
type Opening struct {
	Session   string    `json:"-"`
	Time      time.Time `json:"-"`
	Agent     string    `json:"agent"`
	OffRecord bool      `json:"otr"`
}

const typeOpened = "session.opened"

func openingOf(e audit.Entry) Opening {
	opening := Opening{Session: e.Session, Time: e.Time}
	_ = json.Unmarshal(e.Data, &opening) // an entry that was tampered with shows what it can
	return opening
}

// Openings lists those in the log of a store, oldest first. It parses no other lines, and so
// takes a small part of the time that an Index would.
func Openings(store *os.Root) (openings []Opening, _ error) {
	file, err := store.OpenFile(audit.FileName, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the audit log: %w", err)
	}
	defer file.Close()
	for lines := bufio.NewReaderSize(file, 64<<10); ; {
		text, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			return openings, nil
		case errors.Is(err, bufio.ErrBufferFull): // too long for an opening
		case err != nil:
			return nil, fmt.Errorf("cannot read the audit log: %w", err)
		case bytes.Contains(text, []byte(typeOpened)):
			if e, ok := parse(text); ok && e.Type == typeOpened {
				openings = append(openings, openingOf(e))
			}
		}
	}
}
