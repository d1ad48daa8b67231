package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"parallax/ipc"
)

// A meter shows progress: in place on a terminal, and now and then in a log.
type meter struct {
	terminal bool
	shown    time.Time
	dirty    bool
}

func (m *meter) show(p *ipc.Progress) {
	text := "working out what to restore"
	if p.GetTotal() > 0 {
		text = fmt.Sprintf("restoring: %s of %s", humanize.Comma(p.Done), humanize.Comma(p.Total))
	}
	if m.terminal {
		m.dirty = true
		fmt.Fprint(os.Stderr, "\r\x1b[K", text)
	} else if time.Since(m.shown) > 2*time.Second {
		m.shown = time.Now()
		fmt.Fprintln(os.Stderr, text)
	}
}

func (m *meter) clear() {
	if m.dirty {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
