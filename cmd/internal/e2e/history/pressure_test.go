package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

func TestRegenerablePreImagesGoFirstAndARollbackSaysSo(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + harness.NodeProject + `mkdir -p src web/node_modules/lib; echo {} > web/package.json
		noise src/main 1024; noise web/node_modules/lib/deleted 2048; noise web/node_modules/rewritten 2048`)
	w.Mount()
	before, mark := w.Manifest(), w.Mark()
	w.Sh(`rm -r src`)
	w.Sh(`rm -r web/node_modules/lib; echo new > web/node_modules/rewritten`)
	if top := w.Space("--usage").Usage[0]; top.Path != "web/node_modules/" || !top.Regenerable || top.Size < 4*harness.MiB {
		t.Errorf("the largest part is %+v", top)
	}
	if c := w.Collect(); c.Evicted != 0 {
		t.Fatalf("with room to spare: %+v", c)
	}

	if c := w.Collect("--max-size", "2MiB", "--force"); c.Pruned != 0 || c.Evicted == 0 || c.After > 2*harness.MiB {
		t.Fatalf("under pressure: %+v", c)
	}
	if audited := w.Audited("evict"); len(audited) != 1 || !strings.Contains(audited[0], "web/node_modules") {
		t.Errorf("the audit log has %q", audited)
	}
	w.ExpectConsistent()
	for _, problem := range w.RollbackNaming(mark, "web/node_modules/lib/deleted web/node_modules/rewritten", "").Problems {
		if !strings.Contains(problem.Reason, "regenerable") {
			t.Errorf("%+v", problem)
		}
	}
	w.Same("after the rollback", before.Without("deleted", "rewritten"), w.Manifest().Without("rewritten"))
	w.Holds("web/node_modules/rewritten", "new\n")
}

func TestADayOfBuildsDoesNotFillTheStore(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + `git init -q; echo /out > .gitignore; touch Makefile; mkdir out; noise main 512; noise out/program 1024`)
	w.Mount()
	w.Set("max_size 4MiB", "regenerable out")
	w.Tolerate("WARN")
	old, mark := w.Read("main"), w.Mark()
	w.Sh(`rm main`)
	for range 10 {
		w.Sh(harness.Noise + `noise out/program 1024`)
	}

	if !harness.Soon(func() bool { return w.Space().Size <= 4*harness.MiB }) || w.Space().First != mark {
		t.Errorf("history is %+v", w.Space())
	}
	w.Rollback(mark, "main")
	w.Holds("main", old)
}

func TestWhatCameIntoARegenerableFolderFromElsewhereIsNotEvicted(t *testing.T) {
	for name, scripts := range map[string][]string{
		"moved":             {`mv src/main node_modules/`, `rm src/other node_modules/main`},
		"in its folder":     {`mv src node_modules/`, `mv node_modules/src node_modules/lib`, `echo new > node_modules/lib/main`},
		"in a new folder":   {`mkdir tmp; mv src tmp/; mv tmp node_modules/`, `rm -r node_modules/tmp`},
		"renamed to match":  {`mv src target`, `rm -r target`},
		"from a namesake":   {`mkdir -p a/target; mv src/main a/target/`, `mv a/target/main node_modules/`, `rm node_modules/main`},
		"with its project":  {`mkdir -p app/node_modules; echo {} > app/package.json; mv src/main app/node_modules/`, `mv app web`, `rm -r web`},
		"linked":            {`ln src/main node_modules/; rm src/main`, `rm node_modules/main`},
		"written by a link": {`ln src/main node_modules/; mv src/main src/moved`, `echo new > node_modules/main`},
		"and with pauses":   {`ln src/main node_modules/; sleep 1; mv src/main src/moved; sleep 1`, `echo new > node_modules/main`},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Sh(harness.Noise + harness.NodeProject + `echo target >> .gitignore; touch Cargo.toml; mkdir src node_modules
				 noise src/main 64; noise src/other 64; noise node_modules/package 64`)
			w.Mount()
			before, mark := w.Manifest(), w.Mark()
			for _, script := range append(scripts, `rm node_modules/package`) {
				w.Sh(script)
			}

			if c := w.Collect("--max-size", "1"); c.Evicted != 1 {
				t.Errorf("%+v", c)
			}
			w.RollbackNaming(mark, "node_modules/package", "")
			w.Expect("after the rollback", before.Without("package"))
		})
	}
}
