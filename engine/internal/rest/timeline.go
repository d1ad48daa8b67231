package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"parallax/ipc"
)

// A cursor is a position in the timeline, in a form that callers are not to read.
type cursor string

func (c *cursor) parse(text string) error {
	*c = cursor(text)
	if c.position() == nil {
		return errors.New("it is the next of an earlier page")
	}
	return nil
}

func (c cursor) position() *ipc.TimelinePosition {
	left, right, _ := strings.Cut(string(c), "-")
	snapshot, errLeft := strconv.ParseUint(left, 10, 63)
	line, errRight := strconv.ParseUint(right, 10, 63)
	if errLeft != nil || errRight != nil {
		return nil
	}
	return &ipc.TimelinePosition{Snapshot: snapshot, Line: int64(line)}
}

type timelineRequest struct {
	Before  cursor `query:"before" doc:"The next of the page before."`
	At      id     `query:"at" doc:"Start at this snapshot, in place of before."`
	Limit   limit  `query:"limit"`
	Session string `query:"session"`
	Path    path   `query:"path" doc:"Only snapshots that changed this file or folder."`
	Reads   bool   `query:"reads" doc:"Also list the reads that were simply allowed."`
}

type timelinePage struct {
	Steps []step `json:"steps"`
	Next  cursor `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

type step struct {
	Snapshot *snapshot `json:"snapshot,omitempty" doc:"There is none for an intent that was blocked, waits, or changes no file."`
	Actions  []action  `json:"actions" doc:"The first 20 intents behind it. There are none for a change that was not announced."`
}

type action struct {
	ID       string         `json:"id"`
	Time     time.Time      `json:"time"`
	Session  string         `json:"session"`
	Intent   recordedIntent `json:"intent"`
	State    string         `json:"state" enum:"judging waiting allowed blocked expired rejected running executed failed interrupted"`
	Tier     int32          `json:"tier" doc:"That gave the last verdict. 3 is the person."`
	Rule     string         `json:"rule,omitempty"`
	Severity string         `json:"severity,omitempty"`
	Answer   string         `json:"answer,omitempty" enum:"approved denied timed_out withdrawn delegated" doc:"What became of an escalation."`
	Reason   string         `json:"reason,omitempty" doc:"The person's or the model's, or why it could not begin."`
	Error    string         `json:"error,omitempty" doc:"Why it failed."`
	Turn     int64          `json:"turn,omitempty" doc:"The same for all the intents of one prompt."`
}

// A recordedIntent is an intent as the audit log has it: with secrets masked, and without contents.
type recordedIntent struct {
	Type        string    `json:"type"`
	Dir         string    `json:"cwd,omitempty"`
	Command     string    `json:"command,omitempty"`
	Path        string    `json:"path,omitempty"`
	Source      string    `json:"source,omitempty"`
	Destination string    `json:"destination,omitempty"`
	Method      string    `json:"method,omitempty"`
	URL         string    `json:"url,omitempty"`
	To          string    `json:"to,omitempty"`
	Subject     string    `json:"subject,omitempty"`
	Content     *contents `json:"content,omitempty"`
	Body        *contents `json:"body,omitempty"`
}

type contents struct {
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
}

func (s *Server) timeline(ctx context.Context, in timelineRequest) (page timelinePage, _ error) {
	request := &ipc.TimelineRequest{Limit: in.Limit.size(), Session: in.Session, Path: in.Path.bytes(), Reads: in.Reads}
	switch {
	case in.Before != "" && in.At != 0:
		return page, invalid(`give either "before" or "at"`)
	case in.Before != "":
		request.Start = &ipc.TimelineRequest_Before{Before: in.Before.position()}
	case in.At != 0:
		request.Start = &ipc.TimelineRequest_At{At: uint64(in.At)}
	}
	reply, err := s.engine.Timeline(ctx, request)
	if next := reply.GetNext(); next != nil {
		page.Next = cursor(fmt.Sprintf("%d-%d", next.Snapshot, next.Line))
	}
	page.Steps = convert(reply.GetSteps(), stepOf)
	return page, err
}

func stepOf(m *ipc.TimelineStep) (s step) {
	if m.Snapshot != nil {
		s.Snapshot = new(snapshotOf(m.Snapshot))
	}
	s.Actions = convert(m.Actions, func(a *ipc.TimelineAction) action {
		var in recordedIntent
		_ = json.Unmarshal(a.Intent, &in) // an entry that was tampered with shows what it can
		return action{a.Id, a.Time.AsTime(), a.Session, in, a.State, a.Tier, a.Rule, a.Severity, a.Answer, a.Reason, a.Error, a.Turn}
	})
	return s
}

type authorsRequest struct {
	Offset uint64 `query:"offset" doc:"How many to pass over."`
	Limit  limit  `query:"limit"`
}

type authorPage struct {
	Sessions []author `json:"sessions"`
	extent
}

type author struct {
	Name      string    `json:"name"`
	Last      time.Time `json:"last" doc:"The time of its last entry."`
	Snapshots int64     `json:"snapshots" doc:"Those that have closed, pruned ones included."`
	Blocked   int64     `json:"blocked" doc:"Intents."`
}

func (s *Server) authors(ctx context.Context, in authorsRequest) (page authorPage, _ error) {
	reply, err := s.engine.Authors(ctx, &ipc.AuthorsRequest{})
	all := reply.GetAuthors()
	page.Total = uint64(len(all))
	if end := in.Offset + uint64(in.Limit.size()); end < page.Total {
		all, page.Next = all[:end], end
	}
	page.Sessions = convert(all[min(in.Offset, page.Total):], func(a *ipc.Author) author {
		return author{a.Session, a.Last.AsTime(), a.Snapshots, a.Blocked}
	})
	return page, err
}
