package e2e

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"parallax/cmd/internal/cli"
	"parallax/cmd/internal/e2e/worker"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"parallax":     func() { os.Exit(cli.Main()) },
		worker.Command: worker.Main,
		posixCommand:   posixMain,
	})
}
