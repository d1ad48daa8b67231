// Package fs tests the mount as a filesystem: system calls, users, locks,
// watchers, open files, and real tools at work.
package fs

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, map[string]func(){posixCommand: posixMain}) }
