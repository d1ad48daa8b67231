package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const manifest = `{"devDependencies": {"eslint": "8.57.0", "jest": "29.7.0", "typescript": "5.6.3", "vite": "5.4.11"}}`

var edited = []string{"a.js", "b.js", "c.js", "d.js"}

// review times the diff of a session that ran "npm install" and edited four files, beside git's.
func review(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	results := table{{"review, after npm install", "tracked files", "installed", "git diff", "diff --session", "/ git diff"}}
	for _, project := range []struct{ name, setUp string }{{"a new project", "true"}, {"with Go's source", unpack}} {
		err := b.inFolder(func(dir string) error {
			if err := startNodeProject(b, dir, project.setUp); err != nil {
				return err
			}
			return b.mounted(dir, func() error { return timeReview(b, dir, project.name, &results) })
		})
		if err != nil {
			return err
		}
	}
	return results.print()
}

// npm has the user's own environment, which names the registry, and a cache in the scratch folder.
func npm(b *bench, dir string, args ...string) error {
	user := *b
	user.env = append(os.Environ(), "PARALLAX_SESSION=agent")
	_, err := user.command(dir, append([]string{"npm", "--no-audit", "--no-fund", "--ignore-scripts", "--cache", filepath.Join(b.scratch, "npm")}, args...)...)
	return err
}

func startNodeProject(b *bench, dir, setUp string) error {
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o644); err != nil {
		return err
	}
	if err := npm(b, dir, "install", "--package-lock-only"); err != nil {
		return err
	}
	_, err := b.sh(dir, setUp+`; echo node_modules >.gitignore; for file in `+strings.Join(edited, " ")+`; do seq 100 >$file; done
		git init -q; git add -A; git commit -qm all; git gc -q; sleep 1; git status`)
	return err
}

func timeReview(b *bench, dir, name string, results *table) error {
	if err := npm(b, dir, "install"); err != nil {
		return err
	}
	_, err := b.command(dir, append([]string{"env", "PARALLAX_SESSION=agent", "sed", "-i", "s/^50$/fifty/"}, edited...)...)
	if err = errors.Join(err, b.awaitRest(dir)); err != nil {
		return err
	}
	times := timings{}
	for range 5 * b.runs { // these are short, and so noisy
		time.Sleep(time.Second) // as for a person, the index's process has ended
		for _, argv := range [][]string{{"git", "diff"}, {b.parallax, "diff", "--session", "agent"}} {
			start := time.Now()
			output, err := b.command(dir, argv...)
			times[argv[0]] = append(times[argv[0]], time.Since(start))
			if err != nil {
				return err
			}
			if got := patchedFiles(output); !slices.Equal(got, edited) {
				return fmt.Errorf("%s has patches for %.200q", argv[0], got)
			}
		}
	}
	tracked, errTracked := b.command(dir, "git", "ls-files")
	installed, errInstalled := b.command(dir, "find", "node_modules", "-type", "f")
	count := func(list string) string { return humanize.Comma(int64(strings.Count(list, "\n") + 1)) }
	git, ours := median(times["git"]), median(times[b.parallax])
	results.add(name, count(tracked), count(installed), milliseconds(git), milliseconds(ours), multiple(ours, git))
	return errors.Join(errTracked, errInstalled)
}

func patchedFiles(diff string) (names []string) {
	for line := range strings.Lines(diff) {
		if name, found := strings.CutPrefix(line, "+++ b/"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
