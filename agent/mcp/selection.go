package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/internal/pathspec"
	"parallax/ipc"
)

var errNoID = errors.New("snapshots are numbered from 1; the history tool lists them, and own selects all of this session's")

// A selection is the arguments that history, diff and undo share. All that are given apply.
type selection struct {
	ID      uint64   `json:"id,omitempty" jsonschema:"one snapshot, or with last the first of a range"`
	Last    uint64   `json:"last,omitempty" jsonschema:"the last snapshot of a range, which is included"`
	Since   string   `json:"since,omitempty" jsonschema:"only snapshots that began since then: an age such as 30m or 2h, or an RFC 3339 time"`
	Own     bool     `json:"own,omitempty" jsonschema:"only the snapshots of this session"`
	Session string   `json:"session,omitempty" jsonschema:"only the snapshots of the session with this name"`
	Paths   []string `json:"paths,omitempty" jsonschema:"only these git pathspecs, relative to the project's root, such as src, *.go or :!vendor"`
}

// A selected is a selection as the engine takes it.
type selected struct {
	first, last uint64
	since       *timestamppb.Timestamp
	session     string
	pathspecs   [][]byte
}

func (s selection) namesSnapshots() bool {
	return s.ID != 0 || s.Last != 0 || s.Since != "" || s.Own || s.Session != ""
}

// isOneID reports whether s has no more than an id, which a daemon of any version understands.
func (s selection) isOneID() bool { return s.Last == 0 && s.Since == "" && !s.Own && s.Session == "" }

func (s selection) read(conn Conn) (out selected, err error) {
	out = selected{first: s.ID, last: s.Last, session: s.Session}
	switch {
	case s.Last != 0 && s.Last < s.ID:
		return out, fmt.Errorf("the range ends at %d, before it begins at %d", s.Last, s.ID)
	case s.Own && (conn.Session == "" || cmp.Or(s.Session, conn.Session) != conn.Session):
		return out, errors.New("own stands for this session, so it does not go with the name of another")
	case s.Own:
		out.session = conn.Session
	}
	for _, text := range s.Paths {
		spec, err := pathspec.Read(text)
		if err != nil || spec.Pattern == "" && !spec.Top {
			return out, cmp.Or(err, fmt.Errorf("%q names no path", text))
		}
		out.pathspecs = append(out.pathspecs, []byte(text))
	}
	if s.Since != "" {
		out.since, err = parseTime(s.Since)
	}
	return out, err
}

func parseTime(text string) (*timestamppb.Timestamp, error) {
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return timestamppb.New(time.Now().Add(-age)), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil, fmt.Errorf("since is an age such as 30m, or an RFC 3339 time, and not %.80q", text)
	}
	return timestamppb.New(t), nil
}

// needCurrentDaemon fails, if one is needed, for a daemon that would pass over part of a request, and so might
// undo far more than was asked. A session cannot ask for the version, so this asks for snapshots from the future.
func needCurrentDaemon(ctx context.Context, conn Conn, needed bool) error {
	if !needed {
		return nil
	}
	future := timestamppb.New(time.Now().AddDate(100, 0, 0))
	listed, err := ipc.Collect(ipc.NewEngineClient(conn).Log(ctx, &ipc.LogRequest{Since: future, Limit: 1}))
	if len(listed) > 0 {
		return &ipc.Error{Message: "the daemon is an older version, which would ignore some of these arguments", Hint: `ask the user to restart it, with "parallax unmount" and "parallax mount"`}
	}
	return err
}
