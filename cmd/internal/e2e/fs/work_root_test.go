//go:build root

package fs

import (
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestWorkWithCargoRollsBack(t *testing.T) {
	job{
		outside: `cargo init -q --lib --name dep --vcs none; echo 'pub const N: u8 = 1;' >src/lib.rs`,
		steps: []string{
			`cargo init -q --name app --vcs none; echo 'dep = { path = "../plain" }' >>Cargo.toml
			echo 'fn main() { println!("{}", dep::N) }' >src/main.rs; cargo build -q`,
			`sed -i 's/dep::N/& + 1/' src/main.rs; cargo build -q`,
		},
		report: `cargo run -q`,
		env:    []string{withPath(harness.RustTools(t)), "CARGO_NET_OFFLINE=true"},
	}.rollsBack(t)
}
