package fs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// A job is real work with a tool. After its first step, report prints 1, after the second 2, and so on.
type job struct {
	outside string // makes packages and the like, in ../plain
	steps   []string
	report  string
	env     []string
}

func (j job) begin(t *testing.T) *harness.Workspace {
	w := harness.New(t)
	w.Env = append(w.Env, j.env...)
	w.ShIn(w.Plain, j.outside)
	return w
}

func (j job) expectStep(t *testing.T, w *harness.Workspace, step int) {
	t.Helper()
	if got := strings.TrimSpace(w.Sh(j.report)); got != fmt.Sprint(step) {
		t.Fatalf("%s printed %q, want %d", j.report, got, step)
	}
}

// rollsBack does the job on a mount and deletes its results. Each state must then come
// back exactly, and still work.
func (j job) rollsBack(t *testing.T) {
	w := j.begin(t)
	w.Mount()
	states, marks := []manifest.Manifest{w.Manifest()}, []harness.ID{w.Mark()}
	for i, step := range j.steps {
		w.Sh(step)
		j.expectStep(t, w, i+1)
		states, marks = append(states, w.Manifest()), append(marks, w.Mark())
	}
	w.Sh(`find . -mindepth 1 -delete`)
	for i, mark := range slices.Backward(marks) {
		w.Rollback(mark)
		w.Expect(fmt.Sprint("after the rollback to step ", i), states[i])
		if i > 0 {
			j.expectStep(t, w, i)
		}
	}
	w.Run("check")
}

func withPath(dirs ...string) string {
	return "PATH=" + strings.Join(append(dirs, os.Getenv("PATH")), ":")
}

func TestWorkWithGoRollsBack(t *testing.T) {
	job{
		outside: `go mod init dep; echo 'package dep; const N = 1' >dep.go`,
		steps: []string{
			`echo 'package main; import "dep"; func main() { println(dep.N) }' >main.go
			go mod init app; go mod edit -replace dep=../plain; go mod tidy; go mod vendor; GOCACHE=$PWD/.cache go build`,
			`gofmt -w -r 'dep.N -> dep.N + 1' main.go; GOCACHE=$PWD/.cache go build`,
		},
		report: `./app 2>&1`,
		env:    []string{withPath(harness.GoTools(t)), "GOPROXY=off", "GOTOOLCHAIN=local"},
	}.rollsBack(t)
}

// nodeJob installs two versions of a package that has a command.
func nodeJob(add string) job {
	return job{
		outside: `mkdir -p package/lib; for v in 1 2; do
				echo '{"name":"dep","version":"'$v'.0.0","bin":"cli.js"}' >package/package.json
				printf '#!/usr/bin/env node\nrequire("./lib/n")\n' >package/cli.js
				echo "console.log('$v')" >package/lib/n.js
				tar czf dep-$v.tgz package
			done`,
		steps:  []string{`echo {} >package.json; ` + add + ` ../plain/dep-1.tgz`, add + ` ../plain/dep-2.tgz`},
		report: `node_modules/.bin/dep`,
		env:    []string{"npm_config_offline=true", "npm_config_update_notifier=false", "npm_config_audit=false"},
	}
}

func TestWorkWithNpmRollsBack(t *testing.T) { nodeJob("npm install").rollsBack(t) }

// twoTrees makes the folders 1 and 2, with all that an archiver has to take care of.
const twoTrees = `for v in 1 2; do mkdir -p $v/dir/locked; cd $v
		echo $v >version; ln version dir/hard; ln -s ../version dir/soft; mkfifo fifo-$v
		seq $v 30000 >numbers; truncate -s ${v}M sparse; echo end >>sparse; chmod 4755 sparse
		python3 -c 'import os; os.setxattr("numbers", "user.v", b"'$v'")'
		echo same >dir/locked/file; chmod 444 dir/locked/file; find . -exec touch -hd 200$v-01-01 {} +; cd ..
	done`

func TestWorkWithTarRollsBack(t *testing.T) {
	const unpack = `tar -C ../plain/$v --xattrs -cSf copy.tar .; tar --xattrs -xpf copy.tar; tar -df copy.tar`
	job{outside: twoTrees, steps: []string{"v=1;" + unpack, "v=2;" + unpack}, report: `cat dir/soft`}.rollsBack(t)
}
