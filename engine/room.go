package engine

import (
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/ipc"
)

const freeSomeSpace = `free some space outside the workspace, or with "parallax gc --force --max-size SIZE"`

// worthDropping keeps a hint from offering up a document for a few blocks.
const worthDropping = 1 << 20

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// roomWarnings says when the disk is full or history is over its target, and how to get out.
func (e *engine) roomWarnings() []string {
	size, target := e.store.Size(), e.config().MaxSize
	switch {
	case e.store.Pressure() == cow.Full:
		return []string{`the disk is full, and changes that need room fail with "no space left"; deleting frees none, as history keeps what is deleted; ` + e.wayOut(freeSomeSpace)}
	case target > 0 && size > target:
		return []string{fmt.Sprintf("history takes %s, which is over chronicle.max_size; changes are still captured, and what is younger than chronicle.min_age is kept; %s",
			sizeText(size), e.wayOut(`raise the target with "parallax config set", or run "parallax gc --force"`))}
	}
	return nil
}

// wayOut names the path in full, so that the command is right in any directory.
func (e *engine) wayOut(otherwise string) string {
	bulkiest, err := e.store.Bulkiest()
	if err != nil {
		slog.Error("cannot tell what takes the room in history", "cause", err)
	}
	if bulkiest.Size < worthDropping {
		return otherwise
	}
	return text(fmt.Sprintf(`history holds %s of %s, which "parallax gc --drop %s" frees for good; else %s`,
		sizeText(bulkiest.Size), bulkiest.Path, quote(filepath.Join(e.path(), bulkiest.Path)), otherwise))
}

// withWayOut improves the hint of an explained error that comes of a full disk.
func (s *server) withWayOut(err error) error {
	if err == nil {
		return nil
	}
	full := ipc.AsError(err)
	if full.Code != codes.ResourceExhausted || full.Hint != freeSomeSpace {
		return err
	}
	_ = s.withHistory(func(*cow.Store) error { // without it, the hint stays as it is
		err = &ipc.Error{Code: full.Code, Message: full.Message, Hint: s.wayOut(freeSomeSpace)}
		return nil
	})
	return err
}
