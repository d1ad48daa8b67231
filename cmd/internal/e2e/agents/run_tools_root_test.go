//go:build root

package agents

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestCargoWorksInASession(t *testing.T) {
	builds(t, `cargo init -q --name tiny --vcs none; echo 'fn main() { println!("it works") }' >src/main.rs; cargo run -q --offline`, harness.RustTools(t))
}
