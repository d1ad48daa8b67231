// Package agents tests Shield, sessions, the sandbox, hooks, MCP, chat, REST and
// the web page.
package agents

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, map[string]func(){"as-in": imitate}) }
