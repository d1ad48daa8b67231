package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallax/internal/hunks"
	"parallax/ipc"
)

type historyInput struct {
	selection
	Limit uint32 `json:"limit,omitempty" jsonschema:"how many to list; 20 by default"`
	Path  string `json:"path,omitempty" jsonschema:"only those that changed this file or folder, relative to the project's root"`
}

func history(ctx context.Context, conn Conn, in historyInput, out *page) error {
	if in.Path != "" {
		in.Paths = append(in.Paths, in.Path)
	}
	s, err := in.read(conn)
	if err == nil {
		err = needCurrentDaemon(ctx, conn, in.namesSnapshots() || len(in.Paths) > 1)
	}
	if err != nil {
		return err
	}
	request := &ipc.LogRequest{Limit: min(cmp.Or(in.Limit, 20), 1000), First: s.first, Since: s.since, Session: s.session, Pathspecs: s.pathspecs}
	if last := cmp.Or(s.last, s.first); last != 0 {
		request.Before = last + 1
	}
	for snapshot, err := range ipc.Messages(ipc.NewEngineClient(conn).Log(ctx, request)) {
		if err != nil {
			return err
		}
		out.add(describeSnapshot(snapshot))
	}
	if out.text.Len() == 0 {
		out.add("There are no such snapshots.")
	}
	return nil
}

func describeSnapshot(s *ipc.Snapshot) string {
	line := fmt.Sprintf("%d %s %s session=%q %.200q", s.Id, s.Time.AsTime().Format(time.RFC3339), s.Kind, s.Session, cmp.Or(s.Message, s.Command))
	if s.Prompt != "" {
		line += fmt.Sprintf(" prompt=%.100q", s.Prompt)
	}
	if s.Kind != "mark" {
		line += fmt.Sprintf(": %d created, %d modified, %d deleted, %d renamed in %q", s.Created, s.Modified, s.Deleted, s.Renamed, s.Places)
	}
	switch {
	case s.PartlyUndone:
		line += fmt.Sprintf(" (partly undone by %d)", s.UndoneBy)
	case s.UndoneBy != 0:
		line += fmt.Sprintf(" (undone by %d)", s.UndoneBy)
	}
	return line
}

type diffInput struct {
	selection
	All bool `json:"all,omitempty" jsonschema:"also the files of dependencies, build output and git, which otherwise get a line for each folder"`
}

func diff(ctx context.Context, conn Conn, in diffInput, out *page) error {
	if !in.namesSnapshots() {
		return errNoID
	}
	s, err := in.read(conn)
	if err == nil {
		err = needCurrentDaemon(ctx, conn, !in.isOneID())
	}
	if err != nil {
		return err
	}
	request := &ipc.DiffRequest{From: s.first, Last: s.last, Since: s.since, Session: s.session, Pathspecs: s.pathspecs, Patches: true, Fold: !in.All, WithGit: in.All}
	unknown := 0
	for d, err := range ipc.Messages(ipc.NewEngineClient(conn).Diff(ctx, request)) {
		if err != nil {
			return err
		}
		if d.Unknown != "" && !d.Withheld {
			unknown++
		}
		out.add(describeDifference(d))
	}
	if unknown > 0 {
		return fmt.Errorf("the patch is incomplete: history cannot vouch for %d of the paths above", unknown)
	}
	if out.text.Len() == 0 {
		out.add("It changed no such file.")
	}
	return nil
}

func describeDifference(d *ipc.Difference) (text string) {
	switch {
	case d.Fold != nil:
		text = fmt.Sprintf("folded %q: %s, %d files", d.Path, d.Fold.Kind, d.Fold.Files)
		for _, activity := range d.Fold.Activity {
			text += fmt.Sprintf("; %q", activity)
		}
	case d.Unknown != "":
		text = fmt.Sprintf("%s %q (no patch: %s)", d.Effect, d.Path, d.Unknown)
	case d.Binary || len(d.Patch) == 0:
		text = fmt.Sprintf("%s %q", d.Effect, d.Path)
	case d.Digest == "" || d.Effect != "modified" || slices.Contains(d.Aspects, "type"):
		text = string(d.Patch)
	default:
		text = numbered(d)
	}
	if d.Undone {
		return fmt.Sprintf("%s\n(the change to %q has been undone)", strings.TrimSuffix(text, "\n"), d.Path)
	}
	return text
}

// numbered adds to a patch what undo needs to name its edits, in the place where git names a function.
func numbered(d *ipc.Difference) string {
	header, all := hunks.Parse(string(d.Patch))
	var text strings.Builder
	text.WriteString(header)
	for i, h := range all {
		fmt.Fprintf(&text, "%s edits=%v", h.Header(), h.Edits)
		undone := slices.DeleteFunc(slices.Clone(h.Edits), func(edit uint32) bool { return !slices.Contains(d.UndoneEdits, edit) })
		if len(undone) > 0 {
			fmt.Fprintf(&text, " undone=%v", undone)
		}
		if i == 0 {
			text.WriteString(" digest=" + d.Digest)
		}
		text.WriteString("\n" + h.Body())
	}
	return text.String()
}
