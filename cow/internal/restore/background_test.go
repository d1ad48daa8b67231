package restore

import (
	"slices"
	"strings"
	"testing"
	"time"

	"parallax/cow/internal/index"
)

// A line is "PRESENCE COMMAND wrote|added|deleted PLACE...", and a "*" marks the one that a bare undo takes.
func TestTheCommandThatABareUndoMeans(t *testing.T) {
	presences := map[string]Presence{"ended": Ended, "running": Running, "attended": Attended, "child": Attended, "job": Job, "spawned": Spawned}
	for name, history := range map[string][]string{
		"a logger's first line":     {"*ended rm deleted src/", "running logger wrote dev.log"},
		"a log by another name":     {"running logger wrote beat.txt", "*ended rm deleted src/", "running logger wrote beat.txt", "running logger wrote beat.txt"},
		"a logger that has stopped": {"ended logger wrote log", "*ended rm deleted src/", "ended logger wrote log"},
		"a watcher that deletes":    {"*ended rm deleted src/", "running tsc deleted dist/"},
		"a watcher's children":      {"ended make wrote build/", "*ended sed wrote src/a.c", "ended make wrote build/a.o"},
		"a server's database":       {"running rails wrote db/dev.sqlite3 log/", "*ended rm deleted app/", "running rails wrote db/dev.sqlite3"},
		"a language server":         {"*ended rm deleted src/", "child code wrote target/"},
		"an editor's save":          {"attended vim wrote a.go", "ended rm deleted src/", "*attended vim wrote a.go"},
		"a redirect at the prompt":  {"ended rm deleted src/", "*attended bash wrote app.log"},
		"an unknown program's edit": {"ended rm deleted src/", "running tool wrote a.go", "*running tool wrote a.go"},
		"a script that deletes":     {"running script wrote src/", "ended touch wrote a", "*running script deleted src/"},
		"deleting output again":     {"ended rm deleted dist/", "ended sed wrote a.go", "*ended rm deleted dist/"},
		"an install with pauses":    {"ended sed wrote a.go", "ended npm wrote node_modules/", "running logger wrote log", "*ended npm wrote node_modules/"},
		"a logger that began later": {"*ended rm deleted src/", "running logger added beat.txt", "running logger added beat.txt"},
		"an unknown program's file": {"ended rm deleted src/", "*running tool added a.go"},
		"a job's first line":        {"*ended rm deleted src/", "job bash added beat.txt"},
		"a job that rotates":        {"*ended rm deleted src/", "job bash wrote beat.txt", "job bash deleted beat.txt"},
		"a job that deletes":        {"job bash added beat.txt", "ended touch wrote a", "*job bash deleted src/"},
		"an old loop's children":    {"spawned date wrote beat.txt", "*ended rm deleted src/", "spawned date wrote beat.txt"},
		"an old script's clean-up":  {"ended rm deleted src/", "*spawned rm deleted dist/"},
		"the same append again":     {"ended date added notes", "ended rm deleted src/", "*ended date added notes"},
		"nothing but background":    {"running logger wrote log", "*running logger wrote log"},
	} {
		t.Run(name, func(t *testing.T) {
			var commands []index.Snapshot
			var want uint64
			presence, adds := map[uint64]Presence{}, map[uint64]bool{}
			for i, line := range history {
				s := index.Snapshot{ID: uint64(i + 1), Time: time.Unix(int64(3*i), 0)}
				line, meant := strings.CutPrefix(line, "*")
				if meant {
					want = s.ID
				}
				words := strings.Fields(line)
				presence[s.ID], s.Command, s.Places, s.Deleted = presences[words[0]], words[1], words[3:], 1
				adds[s.ID] = words[2] == "added"
				if words[2] != "deleted" {
					s.Modified, s.Deleted = 1, 0
				}
				if words[0] == "child" {
					s.Via = "cargo check"
				}
				commands = slices.Insert(commands, 0, s)
			}
			order := slices.Collect(foregroundFirst(slices.Values(commands), func(s index.Snapshot) Presence { return presence[s.ID] },
				func(s index.Snapshot) bool { return adds[s.ID] }, map[uint64]index.Snapshot{}))
			if len(order) != len(commands) || order[0].ID != want {
				t.Errorf("want %d first and all once, got %v", want, order)
			}
		})
	}
}
