package reserve

import (
	"math"
	"testing"

	"golang.org/x/sys/unix"
)

func TestADiskWithoutALimitNeverLacksInodes(t *testing.T) {
	for name, fs := range map[string]unix.Statfs_t{"btrfs": {}, "CephFS": {Files: 1000, Ffree: math.MaxUint64}} {
		if left := inodesLeft(&fs); left < lowInodes {
			t.Errorf("%s has %d inodes left", name, left)
		}
	}
	if left := inodesLeft(&unix.Statfs_t{Files: 1000, Ffree: 3}); left != 3 {
		t.Errorf("%d inodes are left, want 3", left)
	}
}
