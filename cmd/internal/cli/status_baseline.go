package cli

import (
	"fmt"
	"strings"

	"parallax/cmd/internal/console"
	"parallax/ipc/apijson"
)

func describeBaseline(b *apijson.Baseline) string {
	text := fmt.Sprintf("covers %s (%s), and takes %s", console.Count(b.Files, "file", "files"), size(b.Bytes), size(b.Size))
	if b.Pending > 0 {
		text += "; " + console.Count(b.Pending, "path is", "paths are") + " yet to be read"
	}
	return text
}

// omissions has, in the order in which they are shown, what each reason leaves open.
var omissions = []struct{ reason, text string }{
	{"no_room", `changes to these files, for which the disk or "baseline.max_size" has no room`},
	{"unreadable", "changes to these paths, which you may not read"},
	{"linked", "overwriting these large files, though their deletion can be taken back"},
	{"forgotten", "changes to these files, which were forgotten"},
	{"filesystem", "changes in these other filesystems"},
	{"store", "changes in the stores of these other workspaces"},
	{"regenerable", "changes in these regenerable folders"},
}

// uncovered says in a line for each reason what cannot be taken back unless it passes the mount.
func uncovered(b *apijson.Baseline) (lines []string) {
	const named = 5
	if b == nil {
		return []string{"changes that do not pass the mount"}
	}
	if b.Pending > 0 {
		lines = append(lines, "unless they pass the mount, changes to what the baseline has yet to read")
	}
	for _, o := range omissions {
		var paths []string
		for _, u := range b.Uncovered {
			if u.Reason == o.reason {
				paths = append(paths, u.Path.String())
			}
		}
		if len(paths) > named {
			paths = append(paths[:named], fmt.Sprintf("and %d more, which --json lists", len(paths)-named))
		}
		if len(paths) > 0 {
			lines = append(lines, fmt.Sprintf("unless they pass the mount, %s: %s", o.text, strings.Join(paths, ", ")))
		}
	}
	if b.More > 0 {
		lines = append(lines, fmt.Sprintf("likewise %s, which are smaller", console.Count(b.More, "more path", "more paths")))
	}
	return lines
}
