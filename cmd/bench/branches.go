package main

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func branches(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	for _, measure := range []func(*bench) (table, error){makingBranches, firstTest, workInBranch} {
		results, err := measure(b)
		if err != nil {
			return err
		} else if err := results.print(); err != nil {
			return err
		}
	}
	return nil
}

// inBranch runs work in a new branch of a mounted project, and erases that.
func (b *bench) inBranch(project string, work func(dir string) error) error {
	dir, err := b.command(project, b.parallax, "branch", "new", "bench")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), b.finish(b.parallax, "-C", project, "branch", "drop", "--erase", "bench"))
}

// makingBranches counts the room of all that is under the branch's directory, once it is unmounted.
func makingBranches(b *bench) (table, error) {
	results, first := table{{"branch new", "time", "/ smallest", "room"}}, time.Duration(0)
	for _, files := range []int{10, b.size(200_000, 1000)} {
		var times []time.Duration
		var room string
		err := b.inFolder(func(dir string) error {
			if err := populate(b, filepath.Join(dir, "src"), files, "x"); err != nil {
				return err
			}
			return b.mounted(dir, func() (err error) {
				_, err = b.sh(dir, "sleep "+strconv.Itoa(1+files/10_000)) // for the baseline
				for run := 0; run < 2*b.runs && err == nil; run++ {
					began := time.Now()
					err = b.inBranch(dir, func(branch string) error {
						times = append(times, time.Since(began))
						room, err = b.command(dir, "sh", "-ec", `"$0" unmount "$1" >&2; du -sk "$1/.."`, b.parallax, branch)
						return err
					})
				}
				return err
			})
		})
		if err != nil {
			return nil, err
		} else if first == 0 {
			first = median(times)
		}
		results.add(humanize.Comma(int64(files))+" files", milliseconds(median(times)), multiple(median(times), first), strings.Fields(room)[0]+" KiB")
	}
	return results, nil
}

// webTest needs only some of the usual tools that its project has.
const webTest = `const { test } = require("node:test"), assert = require("node:assert"), express = require("express");
test("it answers", async () => {
  const server = express().get("/", (_, response) => response.send("ok")).listen(0, "127.0.0.1");
  await new Promise(listening => server.on("listening", listening));
  assert.equal(await (await fetch("http://127.0.0.1:" + server.address().port)).text(), "ok");
  server.close();
});
`

// firstTest goes from nothing to a passing test.
func firstTest(b *bench) (table, error) {
	var worktrees, inBranches, tests []time.Duration
	const test = "node --test app.test.js"
	err := b.inFolder(func(top string) error {
		dir := filepath.Join(top, "project")
		err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"/app.test.js", []byte(webTest), 0o644), os.WriteFile(dir+"/package.json", []byte("{}"), 0o644))
		if err == nil {
			err = npm(b, dir, "install", "express@4", "typescript@5", "eslint@8", "jest@29", "webpack@5", "react@18", "react-dom@18")
		}
		if err == nil {
			_, err = b.sh(dir, "git init -q; echo node_modules >.gitignore; git add -A; git commit -qm start")
		}
		for run := 0; run < b.runs && err == nil; run++ {
			worktree, began := filepath.Join(top, strconv.Itoa(run)), time.Now()
			_, adding := b.command(dir, "git", "worktree", "add", "-q", "--detach", worktree)
			installing := npm(b, worktree, "ci", "--prefer-offline")
			alone, testing := b.sh(worktree, test)
			worktrees, tests = append(worktrees, time.Since(began)), append(tests, alone)
			_, removing := b.command(dir, "git", "worktree", "remove", "--force", worktree)
			if err = errors.Join(adding, installing, testing, removing); err != nil {
				break
			}
			err = b.mounted(dir, func() error {
				took, err := b.timed(dir, b.parallax, "run", "--branch", "bench", "--", "sh", "-ec", test)
				inBranches = append(inBranches, took)
				return errors.Join(err, b.finish(b.parallax, "-C", dir, "branch", "drop", "--erase", "bench"))
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	worktree, branch := median(worktrees), median(inBranches)
	return table{
		{"to a first passing test", "the test alone", "worktree and npm ci", "run --branch", "worktree / branch"},
		{"node", milliseconds(median(tests)), milliseconds(worktree), milliseconds(branch), multiple(worktree, branch)},
	}, nil
}

// workInBranch takes turns between a plain directory, the main mount and a branch, which all begin with the same files.
func workInBranch(b *bench) (table, error) {
	works := []chore{
		{name: "git status, the first time", script: "git status --short"},
		{name: "git status, warm", script: "git status --short"},
		{name: "grep -r, the first time", script: searchAll},
		{name: "grep -r, warm", script: searchAll},
		{name: "untar", script: "mkdir again; cd again; " + unpack},
		substitute, writeLarge, appendMany, removeTree,
	}
	times := []timings{{}, {}, {}}
	for run := range b.runs {
		for turn := range times {
			i := (run + turn) % len(times)
			work := func(dir string) error {
				for _, c := range works {
					took, err := b.sh(dir, c.script)
					if times[i][c.name] = append(times[i][c.name], took); err != nil {
						return err
					}
				}
				return nil
			}
			err := b.inFolder(func(dir string) error {
				if _, err := b.sh(dir, unpack+"; "+commitAll+"; "+settleGit+"; sync -f ."); err != nil || i == 0 {
					return errors.Join(err, work(dir))
				}
				return b.mounted(dir, func() error {
					if i == 1 {
						return work(dir)
					}
					return b.inBranch(dir, work)
				})
			})
			if err != nil {
				return nil, err
			}
		}
	}
	results := table{{"in a branch", "plain", "main mount", "branch", "/ plain", "/ main mount"}}
	for _, c := range works {
		plain, mount, branch := median(times[0][c.name]), median(times[1][c.name]), median(times[2][c.name])
		results.add(c.name, milliseconds(plain), milliseconds(mount), milliseconds(branch), multiple(branch, plain), multiple(branch, mount))
	}
	return results, nil
}
