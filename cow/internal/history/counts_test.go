package history

import (
	"testing"

	"parallax/cow/internal/index"
)

func TestALargeOneWaySnapshotIsNotCompared(t *testing.T) {
	for summary, want := range map[[4]int]bool{{9000, 0, 0, 0}: false, {0, 0, 9000, 0}: false, {9000, 0, 1, 0}: true, {9000, 1, 0, 0}: true, {0, 0, 9000, 1}: true} {
		snapshot := index.Snapshot{Records: 9000, Summary: index.Summary{Created: summary[0], Modified: summary[1], Deleted: summary[2], Renamed: summary[3]}}
		if needsNet(snapshot) != want {
			t.Errorf("%v is compared: %v", summary, !want)
		}
	}
}
