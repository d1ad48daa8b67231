package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

const referenceHelp = `An ID is a number from "parallax log", the message of a mark, or a time such as
10m, 2h, 14:30 or "2031-05-17 14:30", which means the first snapshot since then.`

// A reference is a snapshot as the command line names it.
type reference struct {
	id       uint64
	snapshot *ipc.Snapshot          // nil for now
	isMoment bool                   // it names a time, and not a piece of work
	since    *timestamppb.Timestamp // the time that named it, if one did
}

func resolve(c *cli.Context, client ipc.EngineClient, arg string) (reference, error) {
	request := &ipc.ResolveRequest{}
	if id, err := strconv.ParseUint(arg, 10, 64); err == nil {
		request.Reference = &ipc.ResolveRequest_Id{Id: id}
	} else if arg == "now" {
		return reference{id: ipc.Now, isMoment: true}, nil
	} else if t, ok := parseTime(arg, time.Now()); ok {
		request.Reference = &ipc.ResolveRequest_Time{Time: timestamppb.New(t)}
	} else if arg != "" {
		request.Reference = &ipc.ResolveRequest_Mark{Mark: validText(arg)}
	} else {
		return reference{}, console.UsageError(c.Command.Name, "the id is empty")
	}
	reply, err := client.Resolve(c.Context, request)
	if err != nil || reply.Snapshot == nil {
		return reference{id: ipc.Now, isMoment: true, since: request.GetTime()}, err
	}
	return reference{reply.Snapshot.Id, reply.Snapshot, request.GetTime() != nil || reply.Snapshot.Kind == "mark", request.GetTime()}, nil
}

func isIDOrTime(text string) bool {
	_, notID := strconv.ParseUint(text, 10, 64)
	_, isTime := parseTime(text, time.Now())
	return notID == nil || isTime || text == "now"
}

// parseTime reads an age, a time of day within the last 24 hours, or a date.
func parseTime(text string, now time.Time) (time.Time, bool) {
	if age, err := engine.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-age), true
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, true
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if t, err := time.Parse(layout, text); err == nil {
			t = time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, true
		}
	}
	return time.Time{}, false
}
