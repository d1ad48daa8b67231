package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"parallax/ipc"
)

const securingLabel = "securing the project: "

// A meter shows progress: in place on a terminal, and now and then in a log.
type meter struct {
	quietUntil time.Time // work that is over by then shows nothing
	shown      time.Time // when a line last went to a log
	dirty      bool      // the terminal has a line to clear
}

func (m *meter) restore(p *ipc.Progress) {
	text := "working out what to restore"
	if p.GetTotal() > 0 {
		text = fmt.Sprintf("restoring: %s of %s", humanize.Comma(p.Done), humanize.Comma(p.Total))
	}
	m.show(text, false)
}

// secure shows how much of a project the baseline has.
func (m *meter) secure(done, total int64) {
	const width = 20
	if time.Now().Before(m.quietUntil) {
		return
	}
	filled := int(width * done / max(total, 1))
	m.show(fmt.Sprintf("%s[%-*s] %s of %s", securingLabel, width, strings.Repeat("#", filled), size(done), size(total)), false)
}

// relay shows the progress that another parallax writes to a pipe, and returns the rest.
func (m *meter) relay(pipe io.Reader) string {
	defer m.clear()
	var rest strings.Builder
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadString('\n')
		if strings.HasPrefix(line, securingLabel) {
			m.show(strings.TrimSpace(line), true)
		} else {
			rest.WriteString(line)
		}
		if err != nil {
			return rest.String()
		}
	}
}

// download shows how much of a file has come. A total below 0 is unknown.
func (m *meter) download(name string, done, total int64) {
	text := name + ": " + humanize.Bytes(uint64(done))
	if total >= 0 {
		text += " of " + humanize.Bytes(uint64(total))
	}
	m.show(text, done == total)
}

func (m *meter) show(text string, final bool) {
	if isTerminal(os.Stderr) {
		m.dirty = true
		fmt.Fprint(os.Stderr, "\r\x1b[K", text)
	} else if final || time.Since(m.shown) > 2*time.Second {
		m.shown = time.Now()
		fmt.Fprintln(os.Stderr, text)
	}
}

func (m *meter) clear() {
	if m.dirty {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
