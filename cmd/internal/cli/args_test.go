package cli

import (
	"strings"
	"testing"
)

func TestFlagsFirst(t *testing.T) {
	for _, test := range []struct{ line, want string }{
		{"", ""},
		{"--version", "--version"},
		{"rollback 7 --dry-run src", "rollback --dry-run -- 7 src"},
		{"-C log status", "status -C log --"},
		{"rollback 7 -C dir src", "rollback -C dir -- 7 src"},
		{"rollback 7 -C=dir src", "rollback -C=dir -- 7 src"},
		{"rollback 7 - C", "rollback -- 7 - C"},
		{"rollback 7 -- --force -- -h", "rollback -- 7 --force -- -h"},
		{"diff 7 --stat -- -x", "diff --stat -- 7 -- -x"},
		{"--no-pager log", "log --no-pager --"},
		{"snapshot -m -- --json", "snapshot -m -- --json --"},
		{"snapshot -m --help", "snapshot -m --help --"},
		{"rollback 7 --help", "help rollback"},
		{"rollback --help 7 -- src", "help rollback"},
		{"--help", "help"},
		{"-h mount", "help mount"},
		{"__complete log -- -C", "__complete -- log -- -C"},
	} {
		args, err := flagsFirst(newApp(), strings.Fields(test.line))
		if got := strings.Join(args, " "); err != nil || got != test.want {
			t.Errorf("%q became %q (%v), want %q", test.line, got, err, test.want)
		}
	}
}
