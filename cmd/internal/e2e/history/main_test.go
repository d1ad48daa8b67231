// Package history tests snapshots, diff, rollback, undo and retention.
package history

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, nil) }
