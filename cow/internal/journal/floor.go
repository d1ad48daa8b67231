package journal

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
)

// A Floor is where history begins.
type Floor struct {
	First uint64 `json:"first"` // the oldest snapshot
	Pos   int64  `json:"pos"`   // its Begin record
	Time  int64  `json:"time"`  // when the last that was pruned ended
	Sum   uint32 `json:"sum"`

	Damaged bool `json:"-"`
}

// Line is how a floor is stored.
func (f Floor) Line() []byte {
	f.Sum = crc32.Checksum(fmt.Appendf(nil, "%d %d %d", f.First, f.Pos, f.Time), castagnoli)
	data, _ := json.Marshal(f) // it has only numbers
	return append(data, '\n')
}

// ParseFloor believes only a position that the journal bears out, as all before it will be
// erased. Without one, what has been pruned reads as damage.
func (j *Journal) ParseFloor(line []byte) (f Floor, _ error) {
	if json.Unmarshal(line, &f) != nil || f.First == 0 || string(line) != string(f.Line()) {
		return Floor{First: 1, Damaged: true}, nil //nolint:nilerr // it is for Check to report
	}
	r, err := j.At(f.Pos)
	if err == nil && (r.Kind == Damage || r.Kind == Begin && r.Snapshot != f.First) {
		f = Floor{First: f.First, Damaged: true}
	}
	return f, err
}
