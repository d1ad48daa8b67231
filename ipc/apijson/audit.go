package apijson

import (
	"encoding/json"
	"time"

	"parallax/ipc"
)

// An Entry is a line of the audit log, with its number.
type Entry struct {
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

// EntryOf converts the message.
func EntryOf(m *ipc.AuditEntry) (e Entry) {
	_ = json.Unmarshal(m.Raw, &e) // an entry that was tampered with shows what it can
	e.Line = m.Line
	return e
}

// A Verification is the result of checking the audit chain.
type Verification struct {
	OK           bool         `json:"ok"`
	Entries      int64        `json:"entries"`
	Checkpointed uint64       `json:"checkpointed" doc:"How many entries a signed checkpoint covers."`
	Breaks       []ChainBreak `json:"breaks"`
	Notes        []string     `json:"notes"`
}

// A ChainBreak is a place where the chain does not hold.
type ChainBreak struct {
	Line   int64  `json:"line" doc:"0 is the checkpoint, or the whole file."`
	Reason string `json:"reason"`
}

// VerificationOf converts the message.
func VerificationOf(m *ipc.VerifyReply) Verification {
	breaks := List(m.Breaks, func(b *ipc.Break) ChainBreak { return ChainBreak{b.Line, b.Reason} })
	return Verification{len(breaks) == 0, m.Entries, m.Checkpointed, breaks, notNil(m.Notes)}
}
