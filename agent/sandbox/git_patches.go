package sandbox

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"parallax/agent/internal/forecast"
)

func isPipe(pid, fd int) bool {
	info := descriptorOf(pid, fd)
	return info != nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// patchesOf returns the command that will apply what a starting git reads, and the descriptor that it reads from.
// "git am" has a child read its mails, and tidies up if that fails.
func patchesOf(c gitCall) (applier gitCall, fd int) {
	if c.Name == "apply" {
		return c, c.Input()
	} else if c.Name != "mailsplit" {
		return c, -1
	}
	parent := parentOf(c.pid)
	applier = newGitCall(parent, c.Dir, wordsOf(parent, "cmdline")[1:])
	if applier.Dir = c.Dir; applier.Name != "am" || applier.Input() != 0 { // it has followed its -C already
		return c, -1
	}
	return applier, 0
}

// holdPatch lets git start with another pipe, and passes the patch on once it is vouched for. It
// cannot be read before the start, for which the program that writes it may be waiting.
func (w *gitWatch) holdPatch(l *launch, applier gitCall, fd int) error {
	in := streamOf(l.pid, fd)
	if in == nil {
		return errProceed
	}
	held, feed, err := os.Pipe()
	if err != nil {
		return errors.Join(err, in.Close())
	}
	defer held.Close()
	if err := l.replaceStream(uint32(fd), held); err != nil {
		return errors.Join(err, in.Close(), feed.Close())
	}
	go func() {
		defer in.Close()
		defer feed.Close()
		applier.Piped, _ = io.ReadAll(io.LimitReader(in, forecast.MaxPatch)) // git gets what could be read
		if refusal := w.rule(applier).Refusal; refusal != "" {
			sayTo(l.pid, refusal)
			tag(w.session.Tag).signal(l.pid, unix.SIGKILL) // an empty patch could count as applied
			return
		}
		_, _ = io.Copy(feed, io.MultiReader(bytes.NewReader(applier.Piped), in)) // git may have ended
	}()
	return errProceed
}
