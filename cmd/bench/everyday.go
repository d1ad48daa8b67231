package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Background maintenance would run into the next step.
const gitConfig = `[user]
name = Bench
email = bench@example.invalid
[gc]
auto = 0
[maintenance]
auto = false
`

func (b *bench) configureGit() error {
	return os.WriteFile(filepath.Join(b.scratch, "home", ".gitconfig"), []byte(gitConfig), 0o600)
}

const (
	unpack    = `tar -x --no-same-owner -f "$INPUTS/source.tar"`
	commitAll = "git init -q; git add src; git commit -q -m source"

	// grep exits 1 when it has read everything and found nothing.
	searchAll = "grep -r no-file-has-this src || [ $? = 1 ]"
	// Git reads again every file that is as new as its index, until it writes a newer one.
	settleGit = "sleep 1.1; git status --short"
)

var (
	substitute = chore{name: "sed -i", script: "find src/crypto src/net -name '*.go' -exec sed -i s/return/yield/ {} +"}
	writeLarge = chore{name: "write 128 MiB", script: "dd status=none if=/dev/zero of=fresh bs=1M count=128"}
	appendMany = chore{name: "append 4 KiB, 5,000 times", script: "dd status=none if=/dev/zero of=appended bs=4K count=5000 oflag=append conv=notrunc"}
	removeTree = chore{name: "rm -rf", script: "rm -rf src"}
)

var everydayWork = []workload{
	{name: "files", setUp: "head -c 64M /dev/urandom >existing; echo first >appended", chores: []chore{
		{name: "untar", script: unpack},
		{name: "git commit", script: commitAll},
		{name: "git status, 5 times", before: settleGit, script: "for i in 1 2 3 4 5; do git status --short; done"},
		{name: "grep -r", before: searchAll + ";" + searchAll, script: searchAll},
		substitute,
		{name: "git checkout", script: "git checkout -q -- ."},
		writeLarge,
		{name: "overwrite 64 MiB", script: "dd status=none if=/dev/zero of=existing bs=1M count=64 conv=notrunc"},
		appendMany,
		removeTree,
	}},
	untars(1), untars(4),
}

func untars(atOnce int) workload {
	script := fmt.Sprintf(`seq 4 | xargs -P %d -I {} tar -x --no-same-owner -C {} -f "$INPUTS/part.tar"`, atOnce)
	return workload{name: fmt.Sprint("writers: ", atOnce), setUp: "mkdir 1 2 3 4", chores: []chore{{name: "four untars", script: script}}}
}

// everyday times the file operations that all work is made of.
func everyday(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	return compare(b, everydayWork)
}

// packSource archives the source of Go's standard library, and a fifth of it.
func packSource(b *bench) error {
	root, err := exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("find Go's source: %w", err)
	}
	part, whole := []string{"src/crypto", "src/net"}, []string{"--exclude=src/cmd", "src"}
	if b.quick {
		whole = part
	}
	for name, members := range map[string][]string{"source.tar": whole, "part.tar": part} {
		// A toolchain in the module cache is read-only.
		tar := []string{"tar", "-c", "--dereference", "--mode=u+w", "-f", filepath.Join(b.scratch, inputs, name)}
		if _, err := b.command(strings.TrimSpace(string(root)), append(tar, members...)...); err != nil {
			return err
		}
	}
	return nil
}
