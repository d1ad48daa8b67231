//go:build root

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// rustTools returns the folder of cargo and rustc. The tests that use it are root's
// alone, since rustup installs into a home that no other user can read.
func rustTools(t *testing.T) string {
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(sysroot)) + "/bin"
}

func TestCargoWorksInASession(t *testing.T) {
	builds(t, `cargo init -q --name tiny --vcs none; echo 'fn main() { println!("it works") }' >src/main.rs; cargo run -q --offline`, rustTools(t))
}
