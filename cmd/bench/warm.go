package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// grep exits 1 when it has read everything and found nothing.
const searchAll = "grep -r no-file-has-this src || [ $? = 1 ]"

// warmReads takes many short turns, as the differences are smaller than the drift between long ones.
// Each time is taken by the shell that does the work, and so is without the start of a session.
func warmReads(b *bench) error {
	if err := errors.Join(packSource(b), b.configureGit()); err != nil {
		return err
	}
	b.env = append(b.env, "HOME="+b.scratch+"/home")
	plain, mounted := filepath.Join(b.scratch, "plain"), filepath.Join(b.scratch, "mounted")
	for _, dir := range []string{plain, mounted} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		// Git reads again every file that is as new as its index, until it writes a newer one.
		if _, err := b.sh(dir, unpack+"; "+commitAll+"; sleep 1.1; git status --short; sync -f ."); err != nil {
			return err
		}
	}
	places := []struct {
		dir    string
		prefix []string
	}{{plain, nil}, {mounted, nil}, {mounted, []string{b.parallax, "run", "--"}}}
	results := table{{"warm", "plain", "parallax", "/ plain", "inside run", "/ plain"}}
	err := b.mounted(mounted, func() error {
		for _, work := range []chore{{name: "git status", script: "git status --short"}, {name: "grep -r", script: searchAll}} {
			script := fmt.Sprintf("%s\nbegan=$EPOCHREALTIME\n%[1]s\necho $(( ${EPOCHREALTIME/./} - ${began/./} ))", work.script)
			times := make([][]time.Duration, len(places))
			for turn := range 8 * b.runs * len(places) {
				i := turn % len(places)
				said, err := b.command(places[i].dir, append(places[i].prefix, "bash", "-ec", script)...)
				microseconds, unreadable := strconv.Atoi(strings.TrimSpace(said))
				times[i] = append(times[i], time.Duration(microseconds)*time.Microsecond)
				if err != nil || unreadable != nil {
					return errors.Join(err, unreadable)
				}
			}
			base, outside, inside := median(times[0]), median(times[1]), median(times[2])
			results.add(work.name, milliseconds(base), milliseconds(outside), multiple(outside, base), milliseconds(inside), multiple(inside, base))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return results.print()
}
