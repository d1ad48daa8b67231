package mounts

import (
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestMountPointsAreFoundUnderAnyPath(t *testing.T) {
	const container = `1 0 0:40 / / rw - overlay overlay rw
2 1 0:50 / /app rw - fuse.parallax id rw
3 2 8:1 /volumes/a /app/node_modules rw - ext4 /dev/sda1 rw
4 1 8:1 /home/u/project/web /web rw - ext4 /dev/sda1 rw
5 4 0:60 / /web/my\040cache rw - tmpfs tmpfs rw
6 1 8:1 /home/u/project2 /other rw - ext4 /dev/sda1 rw
7 6 0:61 / /other/cache rw - tmpfs tmpfs rw
8 1 0:62 / /home/u/project/alike rw - tmpfs tmpfs rw
`
	table, err := mountinfo.GetMountsFromReader(strings.NewReader(container), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := pointsBelow([]place{{8, 1, "/home/u/project"}, {0, 50, "/"}}, table)
	if want := []string{"node_modules", "web/my cache"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
