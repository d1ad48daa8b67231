package harness

import (
	"maps"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"parallax/agent/sandbox"
	"parallax/agent/signing"
	"parallax/cmd/internal/cli"
	"parallax/cmd/internal/e2e/worker"
)

// Main runs the tests of a package. The test binary doubles as parallax, as the
// worker and as any further commands given, and they are all on the PATH.
func Main(m *testing.M, more map[string]func()) {
	commands := map[string]func(){
		"parallax":         func() { os.Exit(cli.Main()) },
		signing.Name:       func() { os.Exit(cli.Main()) },
		sandbox.GitWrapper: func() { os.Exit(cli.Main()) },
		worker.Command:     worker.Main,
	}
	maps.Copy(commands, more)
	testscript.Main(m, commands)
}
