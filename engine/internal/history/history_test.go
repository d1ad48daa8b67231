package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/event"
)

func TestTheJournalIsHeldAgainstTheChain(t *testing.T) {
	entry := func(kind, data string) audit.Entry { return audit.Entry{Type: kind, Data: []byte(data)} }
	snapshot := func(id int, digest string) audit.Entry {
		return entry(event.TypeSnapshot, fmt.Sprintf(`{"id":%d,"digest":%q}`, id, digest))
	}
	pruned, two, three := entry(event.TypePrune, `{"to":1}`), snapshot(2, "b"), snapshot(3, "c")
	journal := cow.Findings{First: 2, Last: 3, Snapshots: []cow.Snapshot{{ID: 2, Digest: "b"}, {ID: 3, Digest: "c"}}}
	for name, test := range map[string]struct {
		chain []audit.Entry
		fault string
	}{
		"agreeing":         {[]audit.Entry{snapshot(1, "a"), two, pruned, three}, ""},
		"made meanwhile":   {[]audit.Entry{pruned, two, three, snapshot(4, "d")}, ""},
		"an earlier store": {[]audit.Entry{snapshot(2, "x"), snapshot(9, "y"), entry(event.TypeCreated, "{}"), pruned, two, three}, ""},
		"cut at the start": {[]audit.Entry{two, three}, "snapshots 1 to 1 are gone"},
		"cut at the end":   {[]audit.Entry{pruned, two, three, snapshot(5, "e")}, "snapshot 5 is in the audit log, and not"},
		"not audited":      {[]audit.Entry{pruned, two}, "snapshot 3 is not in the audit log"},
		"altered":          {[]audit.Entry{pruned, two, snapshot(3, "x")}, "snapshot 3 does not have the digest"},
		"audited twice":    {[]audit.Entry{pruned, two, snapshot(3, "x"), three}, "lost records of snapshot 3"},
	} {
		c := comparison{journal: journal, lastID: func() uint64 { return 4 }, digests: map[uint64]string{}}
		for _, e := range test.chain {
			c.add(e)
		}
		faults := c.finish()
		if len(faults) != min(len(test.fault), 1) || !strings.Contains(strings.Join(faults, ""), test.fault) {
			t.Errorf("%s: the faults are %q, want %q", name, faults, test.fault)
		}
	}
}

func TestOnlyALargeLossIsPointedOut(t *testing.T) {
	small := slices.Repeat([]lostFile{{"a", true, 1}}, manyFiles-1)
	if loss := sumLoss(small); loss != nil {
		t.Errorf("a few small files give %v", loss)
	}
	if loss := sumLoss([]lostFile{{"b", false, manyBytes}}); loss.GetOverwritten() != 1 {
		t.Errorf("one large file gives %v", loss)
	}
	if loss := sumLoss(slices.Concat(small, small)); loss.GetDeleted() != 2*manyFiles-2 || len(loss.GetPaths()) != manyFiles {
		t.Errorf("many files give %v", loss)
	}
}
