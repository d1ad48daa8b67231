package rest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type auditRequest struct {
	Before  id       `query:"before" doc:"Only earlier lines."`
	Limit   limit    `query:"limit"`
	Types   []string `query:"type" doc:"Only these types, and those below them."`
	Session string   `query:"session"`
}

type auditPage struct {
	Entries []apijson.Entry `json:"entries"`
	Next    int64           `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) audit(ctx context.Context, in auditRequest) (auditPage, error) {
	reply, err := s.engine.AuditPage(ctx, &ipc.AuditPageRequest{Before: int64(in.Before), Limit: in.Limit.size(), Types: in.Types, Session: in.Session})
	return auditPage{apijson.List(reply.GetEntries(), apijson.EntryOf), reply.GetNext()}, err
}

func (s *Server) verify(ctx context.Context, _ empty) (apijson.Verification, error) {
	reply, err := s.engine.Verify(ctx, &ipc.VerifyRequest{})
	if err != nil {
		return apijson.Verification{}, err
	}
	return apijson.VerificationOf(reply), nil
}

// A cursor is a position in the timeline. Callers only pass it back.
type cursor struct{ position *ipc.TimelinePosition }

func (c *cursor) UnmarshalText(text []byte) error {
	left, right, _ := strings.Cut(string(text), "-")
	snapshot, errLeft := strconv.ParseUint(left, 10, 63)
	line, errRight := strconv.ParseUint(right, 10, 63)
	if errLeft != nil || errRight != nil {
		return errors.New("it is the next of an earlier page")
	}
	c.position = &ipc.TimelinePosition{Snapshot: snapshot, Line: int64(line)}
	return nil
}

type timelineRequest struct {
	Before  cursor       `query:"before" doc:"The next of the page before."`
	At      id           `query:"at" doc:"Start at this snapshot, in place of before."`
	Limit   limit        `query:"limit"`
	Session string       `query:"session"`
	Path    apijson.Path `query:"path" doc:"Only snapshots that changed this file or folder."`
	Search  apijson.Path `query:"search" doc:"Only snapshots that changed a path with this text in it, in any letter case."`
	Reads   bool         `query:"reads" doc:"Also list the reads that were simply allowed."`
}

type timelinePage struct {
	Steps []apijson.Step `json:"steps"`
	Next  string         `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) timeline(ctx context.Context, in timelineRequest) (page timelinePage, _ error) {
	pathspecs, err := orSearch(literally(in.Path), in.Search)
	if err != nil {
		return page, err
	}
	request := &ipc.TimelineRequest{Limit: in.Limit.size(), Session: in.Session, Reads: in.Reads}
	if len(pathspecs) > 0 {
		request.Path = pathspecs[0]
	}
	switch before := in.Before.position; {
	case before != nil && in.At != 0:
		return page, invalid(`give either "before" or "at"`)
	case before != nil:
		request.Start = &ipc.TimelineRequest_Before{Before: before}
	case in.At != 0:
		request.Start = &ipc.TimelineRequest_At{At: uint64(in.At)}
	}
	reply, err := s.engine.Timeline(ctx, request)
	if next := reply.GetNext(); next != nil {
		page.Next = fmt.Sprintf("%d-%d", next.Snapshot, next.Line)
	}
	page.Steps = apijson.List(reply.GetSteps(), apijson.StepOf)
	return page, err
}

type authorPage struct {
	Sessions []apijson.Author `json:"sessions"`
	paging
}

func (s *Server) authors(ctx context.Context, in window) (authorPage, error) {
	reply, err := s.engine.Authors(ctx, &ipc.AuthorsRequest{})
	page, p := cut(reply.GetAuthors(), in)
	return authorPage{apijson.List(page, apijson.AuthorOf), p}, err
}
