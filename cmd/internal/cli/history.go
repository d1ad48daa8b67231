package cli

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "mark this moment, and print its id",
		Description: `Every command that changes the project gets a snapshot anyway. A mark is one that
is easy to find again. It copies nothing.

Example:
  id=$(parallax snapshot -m "before the upgrade")`,
		Flags:  reportFlags(&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "show `TEXT` with it in the log"}),
		Before: takes(0, 0),
		Action: inWorkspace(func(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
			reply, err := client.Mark(c.Context, &ipc.MarkRequest{Message: strings.ToValidUTF8(c.String("message"), "\uFFFD")})
			if err != nil {
				return err
			}
			if name := c.String("message"); isIDOrTime(name) {
				notice(fmt.Sprintf("%q reads as an id or a time, so name this mark by its number", name))
			}
			if place.State != engine.Mounted {
				notice("the workspace is not mounted, so changes are not captured until it is")
			}
			if c.Bool("json") {
				return printJSON(map[string]uint64{"id": reply.Id})
			}
			_, err = fmt.Println(reply.Id)
			return err
		}),
	}
}

func sessionFlag() cli.Flag {
	return &cli.StringFlag{Name: "session", Usage: "list only those of session `S`"}
}

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list the snapshots, newest first", ArgsUsage: "[PATH]",
		Description: `Shows when each began, its session, the command behind it, and what it changed. One
that is open may still grow. With PATH, lists those that changed that file or folder,
also under the names that it had before.

Examples:
  parallax log -n 10
  parallax log src/main.go
  parallax log --json | jq -r .command`,
		Flags: reportFlags(
			&cli.UintFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list only the newest `N`", DefaultText: "all"},
			sessionFlag()),
		Before: takes(0, 1),
		Action: inWorkspace(func(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
			paths, err := workspacePaths(c, place, c.Args().Slice()...)
			if err != nil {
				return err
			}
			stream, err := client.Log(c.Context, &ipc.LogRequest{
				Limit: uint32(min(c.Uint("limit"), 1<<31)), Session: strings.ToValidUTF8(c.String("session"), "?"), Path: bytes.Join(paths, nil),
			})
			if err != nil {
				return err
			}
			width := 0
			err = receive(stream, func(s *ipc.Snapshot) error {
				width = max(width, len(fmt.Sprint(s.Id)))
				if c.Bool("json") {
					return printJSON(jsonOfSnapshot(s))
				}
				return printSnapshot(s, width)
			})
			if err == nil && width == 0 && !c.Bool("json") {
				notice("there are no snapshots to list")
			}
			return err
		}),
	}
}

type snapshotJSON struct {
	ID         uint64    `json:"id"`
	Time       time.Time `json:"time"`
	Session    string    `json:"session"`
	Command    string    `json:"command"`
	Kind       string    `json:"kind"`
	Open       bool      `json:"open"`
	Via        string    `json:"via,omitempty"`
	PID        int32     `json:"pid,omitempty"`
	Message    string    `json:"message,omitempty"`
	Target     uint64    `json:"target,omitempty"`
	Created    int64     `json:"created"`
	Modified   int64     `json:"modified"`
	Deleted    int64     `json:"deleted"`
	Renamed    int64     `json:"renamed"`
	Places     []path    `json:"places"`
	MorePlaces bool      `json:"more_places,omitempty"`
	Action     string    `json:"action,omitempty"`
	Intent     string    `json:"intent,omitempty"`
	Prompt     string    `json:"prompt,omitempty"`
}

func jsonOfSnapshot(s *ipc.Snapshot) snapshotJSON {
	return snapshotJSON{
		s.Id, s.Time.AsTime(), s.Session, s.Command, s.Kind, s.Open, s.Via, s.Pid, s.Message, s.Target,
		s.Created, s.Modified, s.Deleted, s.Renamed, places(s), s.MorePlaces, s.Action, s.Intent, s.Prompt,
	}
}

func places(s *ipc.Snapshot) []path {
	list := []path{}
	for _, place := range s.Places {
		list = append(list, path(place))
	}
	return list
}

// title names a snapshot in about one line.
func title(s *ipc.Snapshot) string {
	switch {
	case s.Kind == "mark":
		return strings.TrimSuffix("mark: "+printable.String(s.Message), ": ")
	case s.Action != "":
		return "intent: " + shorten(printable.String(s.Command))
	case s.Via != "":
		return shorten(printable.String(s.Command)) + " > " + shorten(printable.String(s.Via))
	}
	return shorten(printable.String(s.Command))
}

func printSnapshot(s *ipc.Snapshot, width int) error {
	text := fmt.Sprintf("%*d  %s  %s", width, s.Id, clock(s.Time.AsTime()), title(s))
	if s.Session != "" {
		text += "  [" + printable.String(s.Session) + "]"
	}
	if s.Open {
		text += "  (open)"
	}
	text += "\n"
	if s.Prompt != "" {
		text += fmt.Sprintf("%*s  prompt: %s\n", width, "", shorten(printable.String(s.Prompt)))
	}
	if s.Kind != "mark" {
		text += fmt.Sprintf("%*s  %s\n", width, "", whatChanged(s))
	}
	_, err := fmt.Print(text)
	return err
}

func whatChanged(s *ipc.Snapshot) string {
	text := tallies(tally{s.Created, "created"}, tally{s.Modified, "modified"}, tally{s.Deleted, "deleted"}, tally{s.Renamed, "renamed"})
	if text == "" {
		return "nothing lasting"
	}
	if len(s.Places) > 0 {
		text += ":"
	}
	for _, place := range places(s) {
		text += " " + place.String()
	}
	if s.MorePlaces {
		text += " ..."
	}
	return text
}

// shorten keeps a command to about one line.
func shorten(command string) string {
	const width = 100
	if utf8.RuneCountInString(command) <= width {
		return command
	}
	return string([]rune(command)[:width]) + "..."
}
