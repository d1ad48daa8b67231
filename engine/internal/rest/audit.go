package rest

import (
	"context"
	"encoding/json"
	"time"

	"parallax/ipc"
)

type entry struct {
	Line    int64           `json:"line" doc:"In a whole chain, it equals seq."`
	V       int             `json:"v"`
	Seq     uint64          `json:"seq"`
	Time    time.Time       `json:"time"`
	Type    string          `json:"type"`
	Session string          `json:"session,omitempty"`
	Data    json.RawMessage `json:"data,omitempty" doc:"Its fields depend on the type."`
	Prev    string          `json:"prev"`
	Hash    string          `json:"hash"`
}

func entryOf(m *ipc.AuditEntry) (e entry) {
	_ = json.Unmarshal(m.Raw, &e) // an entry that was tampered with shows what it can
	e.Line = m.Line
	return e
}

type auditRequest struct {
	Before  id       `query:"before" doc:"Only earlier lines."`
	Limit   limit    `query:"limit"`
	Types   []string `query:"type" doc:"Only these types, and those below them."`
	Session string   `query:"session"`
}

type auditPage struct {
	Entries []entry `json:"entries"`
	Next    int64   `json:"next,omitempty" doc:"Pass it as before. The last page has none."`
}

func (s *Server) audit(ctx context.Context, in auditRequest) (auditPage, error) {
	reply, err := s.engine.AuditPage(ctx, &ipc.AuditPageRequest{Before: int64(in.Before), Limit: in.Limit.size(), Types: in.Types, Session: in.Session})
	return auditPage{convert(reply.GetEntries(), entryOf), reply.GetNext()}, err
}

type verification struct {
	OK           bool         `json:"ok"`
	Entries      int64        `json:"entries"`
	Checkpointed uint64       `json:"checkpointed" doc:"The entries under a signed checkpoint."`
	Breaks       []chainBreak `json:"breaks"`
	Notes        []string     `json:"notes"`
}

type chainBreak struct {
	Line   int64  `json:"line" doc:"0 is the checkpoint, or the whole file."`
	Reason string `json:"reason"`
}

func (s *Server) verify(ctx context.Context, _ empty) (verification, error) {
	reply, err := s.engine.Verify(ctx, &ipc.VerifyRequest{})
	if err != nil {
		return verification{}, err
	}
	breaks := convert(reply.Breaks, func(b *ipc.Break) chainBreak { return chainBreak{b.Line, b.Reason} })
	return verification{len(breaks) == 0, reply.Entries, reply.Checkpointed, breaks, append([]string{}, reply.Notes...)}, nil
}
