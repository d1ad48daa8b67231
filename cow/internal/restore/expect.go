package restore

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"parallax/cow/internal/index"
	"parallax/cow/internal/planning"
)

// ErrUnexpected stops a plan that is not the one of the preview. The outcome is then the new preview.
var ErrUnexpected = errors.New("it would no longer do what the preview showed")

// digestOf names what a plan does, and to which work.
func digestOf(plan *planning.Plan, work []index.Snapshot) string {
	h := sha256.New()
	h.Write(plan.Digest)
	for _, snapshot := range work {
		if snapshot.Changed() {
			_, _ = fmt.Fprintln(h, snapshot.ID) // a hash takes all
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
