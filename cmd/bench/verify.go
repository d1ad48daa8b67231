package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"parallax/audit"
)

// verifyTime compares the verification of a long chain with hashing its file.
func verifyTime(b *bench) error {
	results := table{{"audit --verify", "file", "openssl", "parallax", "/ openssl", "peak memory"}}
	most := b.size(1_000_000, 20_000)
	for _, entries := range []int{most / 10, most} {
		err := b.inFolder(func(dir string) error {
			if err := fillLog(b, dir, entries); err != nil {
				return err
			}
			file, peakFile := filepath.Join(dir, storeName, audit.FileName), filepath.Join(b.scratch, "peak")
			var hashing, verifying []time.Duration
			for range b.runs {
				hashed, err := b.timed(dir, "openssl", "dgst", "-sha256", file)
				// GNU time, since a child of this process would start from our own peak.
				verified, failure := b.timed(dir, "time", "-o", peakFile, "-f", "%M", b.parallax, "audit", "--verify")
				hashing, verifying = append(hashing, hashed), append(verifying, verified)
				if err != nil || failure != nil {
					return errors.Join(err, failure)
				}
			}
			text, _ := os.ReadFile(peakFile)
			peak, unreadable := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			info, err := os.Stat(file)
			if err != nil || unreadable != nil {
				return errors.Join(err, unreadable)
			}
			results.add(humanize.Comma(int64(entries))+" entries", megabytes(info.Size()), milliseconds(median(hashing)),
				milliseconds(median(verifying)), multiple(median(verifying), median(hashing)), megabytes(peak<<10))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return results.print()
}

// fillLog adds entries like those of an agent's commands to the log of a new workspace.
func fillLog(b *bench, dir string, entries int) (err error) {
	if err := b.mounted(dir, func() error { return nil }); err != nil {
		return err
	}
	var status struct{ Store string }
	line, err := b.command(dir, b.parallax, "status", "--json")
	if err = errors.Join(err, json.Unmarshal([]byte(line), &status)); err != nil {
		return err
	}
	place := audit.Place{Origin: status.Store}
	if place.Store, err = os.OpenRoot(filepath.Join(dir, storeName)); err != nil {
		return err
	}
	defer place.Store.Close()
	if place.State, err = os.OpenRoot(filepath.Join(b.scratch, "state/parallax/stores", status.Store)); err != nil {
		return err
	}
	defer place.State.Close()
	log, err := audit.Open(place)
	if err != nil {
		return err
	}
	for i := 0; i < entries/4 && err == nil; i++ {
		action := fmt.Sprintf("%.5x", sha256.Sum256([]byte(strconv.Itoa(i))))
		event := func(kind string, data map[string]any) audit.Event {
			data["action"] = action
			return audit.Event{Type: "action." + kind, Session: "session-bench", Data: data}
		}
		err = errors.Join(b.ctx.Err(), log.Append(
			event("proposed", map[string]any{"type": "execute_command", "command": "go test ./... -run Test" + action}),
			event("evaluated", map[string]any{"decision": "allow", "tier": 1}),
			event("began", map[string]any{"snapshot": i}), event("executed", map[string]any{"snapshot": i})))
	}
	return errors.Join(err, log.Close())
}
