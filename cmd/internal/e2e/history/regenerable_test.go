package history

import (
	"strings"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

const cacheTag = `tag() { echo 'Signature: 8a477f597d28d172789f06886806bc55' > "$1"/CACHEDIR.TAG; }
`

func TestAnEditOfATrackedFileUnderTargetOutlastsPressure(t *testing.T) {
	for name, setup := range map[string]string{
		"a folder of sources": ``,
		"among build output":  `echo target > .gitignore; touch Cargo.toml; tag target`,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, harness.Noise+cacheTag+`git init -q; mkdir -p target/arm; echo committed > target/arm/cpu.c; git add .; git commit -qm first
				noise data 8192; `+setup)
			w.Tolerate("WARN")
			w.Set("max_size 4MiB")
			w.Sh(`echo edited > target/arm/cpu.c`)
			overwrite := w.Did(`echo wrecked > target/arm/cpu.c`)
			w.Sh(`rm data`)

			if c := w.Collect("--force"); c.Named() != "data:bulky" {
				t.Errorf("%+v", c)
			}
			w.Undo(overwrite.String())
			w.Holds("target/arm/cpu.c", "edited\n")
		})
	}
}

// Each case has web/target/sub/file, and a way to lose it.
func TestAFolderIsRegenerableOnlyByEvidence(t *testing.T) {
	const (
		repo   = `git init -q; `
		proven = repo + `echo target/ > .gitignore; touch web/Cargo.toml; `
		remove = `rm -r web/target`
		track  = `git add -f web/target/sub/file; git commit -qm file; `
	)
	for name, c := range map[string]struct {
		regenerable bool
		setup       string
		commands    []string
	}{
		"by its manifest":        {true, proven, []string{remove}},
		"overwritten":            {true, proven, []string{`echo new > web/target/sub/file`}},
		"by its tag":             {true, repo + `echo /web/target > .gitignore; tag web/target`, []string{remove}},
		"ignored by itself":      {true, repo + `echo '*' > web/target/.gitignore; tag web/target`, []string{remove}},
		"by info/exclude":        {true, repo + `echo target > .git/info/exclude; touch web/pom.xml`, []string{remove}},
		"gone with its evidence": {true, repo + `echo /target > web/.gitignore; touch web/Cargo.toml; git add .`, []string{`rm -rf web .git`}},
		"evidence changed since": {true, proven, []string{remove, `echo other > .gitignore; mv web app`, `rm app/Cargo.toml; git add .`}},
		"project renamed before": {true, proven + `mv web app`, []string{`mv app web`, remove}},
		"in a nested repository": {true, `git init -q web; echo target > web/.gitignore; touch web/Cargo.toml`, []string{remove}},
		"below the repository":   {true, `git init -q ..; echo target > ../.gitignore; touch web/Cargo.toml`, []string{remove}},
		"in a worktree": {true, `git init -q ../main; git -C ../main commit -qm first --allow-empty; git -C ../main worktree add -q ../tree
			mv ../tree/.git .; echo target > ../main/.git/info/exclude; touch web/Cargo.toml`, []string{remove}},

		"by name alone":           {false, ``, []string{remove}},
		"without a repository":    {false, `echo target > .gitignore; touch web/Cargo.toml; tag web/target`, []string{remove}},
		"not ignored":             {false, repo + `touch web/Cargo.toml; tag web/target`, []string{remove}},
		"only ignored":            {false, repo + `echo target > .gitignore`, []string{remove}},
		"another tool's manifest": {false, repo + `echo target > .gitignore; touch web/package.json Cargo.toml`, []string{remove}},
		"a tag that is none":      {false, repo + `echo target > .gitignore; echo no > web/target/CACHEDIR.TAG`, []string{remove}},
		"only the file ignored":   {false, proven + `echo file > .gitignore`, []string{remove}},
		"ignored but for it":      {false, proven + `printf 'web/target/*\n!web/target/sub\n' > .gitignore`, []string{remove}},
		"tracked":                 {false, proven + track, []string{remove}},
		"tracked, split index":    {false, proven + track + `git update-index --split-index`, []string{remove}},
		"tracked until then":      {false, proven + track, []string{remove, `git commit -qam gone`}},
		"tracked, and git gone":   {false, proven + track, []string{`rm -rf .git/index web/target`}},
		"tracked since":           {false, proven, []string{`echo new > web/target/sub/file`, track}},
		"tracked, then renamed":   {false, proven + track + `mv web/target/sub web/target/old; git add -f web/target/old`, []string{`mv web/target/old web/target/sub; git rm -qr --cached web/target`, remove}},
		"a clone in the folder":   {false, proven + `git init -q web/target/sub`, []string{`rm -rf web/target`}},
		"ignored only since":      {false, proven + `echo other > .gitignore`, []string{remove, `echo target >> .gitignore`}},
		"a manifest only since":   {false, repo + `echo target > .gitignore`, []string{remove, `touch web/Cargo.toml`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.MountedWith(t, harness.Noise+cacheTag+`mkdir -p web/target/sub; noise web/target/sub/file 64; `+c.setup)
			mark := w.Mark()
			for i, command := range c.commands {
				w.Sh(command)
				if i == 0 && len(c.commands) > 1 && c.commands[1] == remove {
					mark = w.Mark()
				}
			}
			w.Unmount()
			w.Collect() // the evidence is read from packed blobs too

			w.Collect("--max-size", "1")
			o := w.Try("cat", mark.String(), "web/target/sub/file")
			if evicted := strings.Contains(o.Stderr, "regenerable"); evicted != c.regenerable || !evicted && len(o.Stdout) != 64*harness.KiB {
				t.Errorf("cat gives %d bytes, and says %q", len(o.Stdout), o.Stderr)
			}
		})
	}
}

func TestWhatBecameIgnoredWhileUnmountedWasNotRegenerable(t *testing.T) {
	w := harness.MountedWith(t, harness.Noise+`git init -q; touch Cargo.toml .gitignore; mkdir target; noise target/file 64`)
	w.Sh(`rm -r target`)
	w.Unmount()
	w.Sh(`sleep 0.05; echo target > .gitignore`)
	if c := w.Collect("--max-size", "1"); c.Evicted != 0 {
		t.Errorf("%+v", c)
	}
}

func TestATagVouchesForAnyNameUnlessTheSettingIsEmpty(t *testing.T) {
	w := harness.New(t)
	w.Sh(harness.Noise + cacheTag + `git init -q; echo cache > .gitignore; mkdir cache; tag cache; noise cache/file 64`)
	w.Mount()
	w.Sh(`rm -r cache`)
	if c := w.Collect("--max-size", "1", "--dry-run"); c.Named() != "cache/:regenerable" {
		t.Errorf("%+v", c)
	}
	w.Set("regenerable []")
	if c := w.Collect("--max-size", "1"); c.Evicted != 0 {
		t.Errorf("with no names: %+v", c)
	}
}
