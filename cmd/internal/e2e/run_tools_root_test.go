//go:build root

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// This is root's alone, since rustup installs into a home that no other user can read.
func TestCargoWorksInASession(t *testing.T) {
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Fatal(err)
	}
	builds(t, `cargo init -q --name tiny --vcs none; echo 'fn main() { println!("it works") }' >src/main.rs; cargo run -q --offline`,
		strings.TrimSpace(string(sysroot))+"/bin")
}
