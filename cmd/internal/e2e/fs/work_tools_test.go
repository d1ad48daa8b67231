//go:build tools

package fs

import (
	"slices"
	"testing"

	"parallax/cmd/internal/e2e/manifest"
)

func TestWorkWithRsyncRollsBack(t *testing.T) {
	const sync = `rsync -aHSX --delete $how ../plain/$v/ .; test -z "$(rsync -aHXcin --delete ../plain/$v/ .)"`
	job{
		outside: twoTrees,
		steps:   []string{"v=1 how=;" + sync, "v=2 how='--inplace --no-whole-file';" + sync},
		report:  `cat dir/soft`,
	}.rollsBack(t)
}

// Vim saves by renaming the old file or by overwriting it, beside a swap file and an undo file.
func TestWorkWithVimRollsBack(t *testing.T) {
	const vim = `vim -Nes -u NONE -i NONE --cmd 'set updatecount=1 undofile backup backupskip=' `
	job{
		steps: []string{
			vim + `-c 'normal i1' -c preserve -c wq file`,
			vim + `-c 'set backupcopy=no' -c s/1/2/ -c wq file`,
			`ln file link; chmod 444 file;` + vim + `-c 'set backupcopy=yes' -c s/2/3/ -c wq! link`,
		},
		report: `cat file`,
	}.rollsBack(t)
}

// pythonJob installs two versions of a wheel.
func pythonJob(venv, install string) job {
	return job{
		outside: `for v in 1 2; do info=dep-$v.dist-info; mkdir -p dep $info
				echo "print($v)" >dep/__init__.py
				printf 'Metadata-Version: 2.1\nName: dep\nVersion: %s\n' $v >$info/METADATA
				printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
				printf '%s,,\n' dep/__init__.py $info/METADATA $info/WHEEL $info/RECORD >$info/RECORD
				python3 -m zipfile -c dep-$v-py3-none-any.whl dep $info
			done`,
		steps:  []string{venv + ";" + install + " --no-index -f ../plain dep==1", install + " --no-index -f ../plain dep==2"},
		report: `.venv/bin/python -Bc 'import dep'`,
		env:    []string{"UV_OFFLINE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
	}
}

var (
	pipJob  = pythonJob("python3 -m venv .venv", ".venv/bin/pip install")
	uvJob   = pythonJob("uv venv", "uv pip install")
	pnpmJob = nodeJob("pnpm add")
)

func TestWorkWithPipRollsBack(t *testing.T)  { pipJob.rollsBack(t) }
func TestWorkWithUvRollsBack(t *testing.T)   { uvJob.rollsBack(t) }
func TestWorkWithPnpmRollsBack(t *testing.T) { pnpmJob.rollsBack(t) }

func TestWorkOnFilesLinkedFromACacheRollsBack(t *testing.T) {
	for name, c := range map[string]struct {
		job
		installed, advice string // that of docs/troubleshooting.md
	}{
		"uv":   {uvJob, ".venv/lib/*/site-packages/dep/__init__.py", "true"},
		"pnpm": {pnpmJob, "node_modules/dep/lib/n.js", `(cd ~ && pnpm config set --global store-dir "$(pnpm store path)")`},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.begin(t)
			expectLinks := func(want string) {
				t.Helper()
				if got := w.Sh(`stat --printf %h ` + c.installed); got != want {
					t.Fatalf("%s has %s links, want %s", c.installed, got, want)
				}
			}
			w.Sh(c.steps[0])
			w.Mount()
			expectLinks("2")
			before, mark := w.Manifest(), w.Mark()

			w.Sh(c.advice + "; rm " + c.installed + "; " + c.steps[1])
			c.expectStep(t, w, 2)
			expectLinks("1") // no link crosses the mount's boundary
			cache := w.ManifestOf(w.Outside("home"))

			w.Rollback(mark)
			w.Same("after the rollback", withoutLinks(before), withoutLinks(w.Manifest()))
			w.Same("in the cache", withoutLinks(cache), withoutLinks(w.ManifestOf(w.Outside("home"))))
			c.expectStep(t, w, 1)
			expectLinks("1")
		})
	}
}

func withoutLinks(m manifest.Manifest) manifest.Manifest {
	m = slices.Clone(m)
	for i := range m {
		m[i].Links = 0
	}
	return m
}
