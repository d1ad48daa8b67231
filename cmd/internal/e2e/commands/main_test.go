// Package commands tests the command line itself: flags, output, settings and
// the shell integration.
package commands

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, nil) }
