// Package faults tests what survives kills, failing system calls, power cuts, full
// disks, and a store that is damaged, moved or removed.
package faults

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, nil) }
