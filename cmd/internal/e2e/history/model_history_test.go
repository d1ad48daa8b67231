package history

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"parallax/cmd/internal/e2e/harness"
	"parallax/cmd/internal/e2e/manifest"
)

// collect packs all history, and now and then prunes its oldest end.
func (m *model) collect() {
	args := []string{"gc", "--json"}
	if m.routes.IntN(3) == 0 {
		args = append(args, "--force", "--max-snapshots", strconv.Itoa(max(len(m.moments)*9/10, 1)))
	}
	var report struct{ First harness.ID }
	m.w.Check(json.Unmarshal([]byte(m.w.Run(args...)), &report))
	m.note("%v: history begins with %d", args, report.First)
	m.closeSnapshots()
	m.pending = slices.DeleteFunc(m.pending, func(t pendingRollback) bool { return t.to < report.First })
	for id := range m.moments {
		if id < report.First {
			delete(m.moments, id)
		}
	}
}

// read compares a file as cat prints it with the moment at which a snapshot began.
func (m *model) read(id harness.ID) {
	files := slices.DeleteFunc(slices.Clone(m.moments[id].seen), func(e manifest.Entry) bool { return !e.IsRegular() || e.Unreadable })
	if len(files) == 0 {
		return
	}
	file := files[m.routes.IntN(len(files))]
	if sum := sha256.Sum256([]byte(m.w.Run("cat", id.String(), "--", file.Path))); fmt.Sprintf("%x", sum[:8]) != file.Content {
		m.t.Fatalf("cat %d gives other contents than %v", id, file)
	}
}

// undoAny undoes any snapshot, among all the work that has come since. Nothing says
// what that gives, but a refusal changes nothing, and a result can be taken back.
func (m *model) undoAny(id harness.ID) {
	before := m.now
	if o := m.w.Try("undo", id.String(), "--dry-run"); o.Code == 1 && o.Stdout == "" {
		m.note("cannot undo %d: %s", id, o.Stderr)
		if log := m.w.Log(id - 1); log[0].Kind != "mark" {
			m.t.Fatal(o)
		}
		return
	}
	report := m.w.TryUndo(id.String())
	m.note("undo %d: %+v", id, report)
	if report.Code == 3 {
		m.w.Expect("after a refused undo", before.seen)
		report = m.w.TryUndo(id.String(), "--force")
		m.note("  forced: %+v", report)
	}
	if report.Code != 0 {
		m.t.Fatalf("undo %d: %+v", id, report)
	}
	if report.ID == 0 {
		m.w.Expect("after an undo with nothing to do", before.seen)
		return
	}
	m.began(report.ID, before, true)
	m.closeSnapshots()
	m.now = m.observe()

	again := m.w.Undo(report.ID.String())
	m.note("  undone by %d", again.ID)
	if again.ID != 0 {
		m.began(again.ID, m.now, true)
	}
	m.now = m.observe()
	m.w.Same("after undoing an undo", before.seen.WithoutTimes(), m.now.seen.WithoutTimes())
	m.rollback(report.ID)
}
