package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// agentRound is what an agent does for one change, in parallax's own source. Each edit is
// new, so that Go's cache has neither the packages that it reaches nor the tests' results.
var agentRound = []chore{
	{name: "search", script: "grep -rn 'func Diff' . --include='*.go' >/dev/null || true; git grep -n spans.Span >/dev/null; cat cow/lines/*.go >/dev/null"},
	{name: "edit", script: `for p in cow/lines cow/internal/spans; do sed -i "\$a const Edit$$x$(date +%s%N) = 1" "$p/${p##*/}.go"; done`},
	{name: "build", script: "go build ./cow/... ./fusefs/..."},
	{name: "test", script: "go test ./cow/lines ./cow/internal/spans ./cow/internal/merge"},
	{name: "git diff", script: "git status --short; git diff"},
}

// agentLoop times whole rounds, on a plain directory and on a mount in turn.
func agentLoop(b *bench) error {
	source, err := exec.CommandContext(b.ctx, "go", "list", "-m", "-f", "{{.Dir}}", "parallax").Output()
	if err != nil {
		return fmt.Errorf("find parallax's source, in which this must be run: %w", err)
	}
	modules, err := exec.CommandContext(b.ctx, "go", "env", "GOMODCACHE").Output()
	if err = errors.Join(err, b.configureGit()); err != nil {
		return err
	}
	b.env = append(b.env, "SOURCE="+strings.TrimSpace(string(source)), "GOMODCACHE="+strings.TrimSpace(string(modules)),
		"GOCACHE="+filepath.Join(b.scratch, "cache"), "GOFLAGS=-trimpath", "GOPROXY=off", "HOME="+b.scratch)
	dirs := []string{filepath.Join(b.scratch, "plain"), filepath.Join(b.scratch, "mounted")}
	for _, dir := range dirs {
		const setUp = `tar -C "$SOURCE" -c --exclude=./.git --exclude=./bin . | tar -x --no-same-owner; git init -q; git add .; git commit -q -m source`
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		} else if _, err := b.sh(dir, setUp); err != nil {
			return err
		}
	}
	times := []timings{{}, {}}
	err = b.mounted(dirs[1], func() error {
		for round := -1; round < b.runs*b.size(3, 1); round++ {
			for i, dir := range dirs {
				into := times[i]
				if round < 0 { // this fills Go's cache
					into = timings{}
				}
				if err := b.doChores(dir, agentRound, into); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	results := table{{"an agent's loop", "plain", "parallax", "/ plain"}}
	for _, step := range append(agentRound, chore{name: allChores}) {
		plain, mounted := median(times[0][step.name]), median(times[1][step.name])
		results.add(step.name, milliseconds(plain), milliseconds(mounted), multiple(mounted, plain))
	}
	return results.print()
}
