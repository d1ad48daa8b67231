package console

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// NameOf is the path of a difference, or both paths of a rename.
func NameOf(d *ipc.Difference) string {
	slash := ""
	if d.Directory {
		slash = "/"
	}
	if len(d.From) > 0 {
		return apijson.Path(d.From).String() + slash + " -> " + apijson.Path(d.Path).String() + slash
	}
	return apijson.Path(d.Path).String() + slash
}

// DescribeChange is the line for a difference in a list.
func DescribeChange(d *ipc.Difference) string {
	if d.Fold != nil {
		return describeFold(d) + Undone(d)
	}
	line := fmt.Sprintf("%-9s %s", d.Effect, NameOf(d))
	if aspects := strings.Join(d.Aspects, ", "); aspects != "" && (aspects != "contents" || d.Effect != "modified") {
		line += " (" + aspects + ")"
	}
	if d.Unknown != "" && !d.Directory {
		line += " (contents not known)"
	}
	return line + Undone(d)
}

// Undone ends the line of a change that is no longer there, or not all of it.
func Undone(d *ipc.Difference) string {
	switch {
	case d.Undone:
		return " (undone)"
	case len(d.UndoneEdits) > 0:
		return " (partly undone)"
	}
	return ""
}

func describeFold(d *ipc.Difference) string {
	const mostTold = 8
	folder := strings.TrimSuffix(string(d.Path), "/") + "/"
	name := apijson.Path(folder).String()
	if strings.Contains(folder, " ") { // after a patch, "diff --git x/" would begin another
		name = strconv.Quote(folder)
	}
	activity := slices.Clone(d.Fold.Activity)
	if len(activity) > mostTold {
		activity = append(activity[:mostTold], fmt.Sprintf("and %d more", len(activity)-mostTold))
	}
	if len(activity) > 0 {
		return name + "  " + printable.String(strings.Join(activity, "; "))
	}
	kind := d.Fold.Kind
	if kind == "build" {
		kind = "build output"
	}
	return fmt.Sprintf("%s  %s, %s", name, kind, Count(d.Fold.Files, "file", "files"))
}

// unseenByGit reports a file of whose change a list may be the only notice. Outside a
// repository nothing is ignored, so .env goes by its name too.
func unseenByGit(d *ipc.Difference) bool { return d.Ignored || isEnv(d) }

func isEnv(d *ipc.Difference) bool {
	return !d.Directory && strings.HasPrefix(path.Base(string(d.Path)), ".env")
}

func isFold(d *ipc.Difference) bool { return d.Fold != nil }

// divide keeps the order of both parts.
func divide(all []*ipc.Difference, test func(*ipc.Difference) bool) (passed, rest []*ipc.Difference) {
	for _, d := range all {
		if test(d) {
			passed = append(passed, d)
		} else {
			rest = append(rest, d)
		}
	}
	return passed, rest
}

// ListChanges gives one line to a folder with many changes, but for the files in it that git ignores. Folds come last.
func ListChanges(differences []*ipc.Difference) []string {
	folds, rest := divide(differences, isFold)
	return append(condense(rest, ""), apijson.List(folds, DescribeChange)...)
}

// condense describes the differences below prefix, in which those of a folder follow each other.
func condense(differences []*ipc.Difference, prefix string) (lines []string) {
	const large = 20
	for len(differences) > 0 {
		base, _, _ := strings.Cut(string(differences[0].Path[len(prefix):]), "/")
		own, size := 0, 0
		for ; size < len(differences); size++ {
			if name := string(differences[size].Path); name == prefix+base {
				own++
			} else if !strings.HasPrefix(name, prefix+base+"/") {
				break
			}
		}
		itself, inside := differences[:own], differences[own:size]
		differences = differences[size:]
		lines = append(lines, apijson.List(itself, DescribeChange)...)
		whole := own == 1 && (itself[0].Effect == "created" || itself[0].Effect == "deleted")
		unseen, _ := divide(inside, unseenByGit)
		below := condense(inside, prefix+base+"/")
		switch {
		case whole && len(inside)-len(unseen) > large:
			lines[len(lines)-1] += " (" + Count(int64(len(inside)), "entry", "entries") + ")"
			below = apijson.List(unseen, DescribeChange)
		case len(below)-len(unseen) > large:
			lines = append(lines, fmt.Sprintf("%-9s %s/ (%s)", "changed", apijson.Path(prefix+base), effects(inside)))
			below = apijson.List(unseen, DescribeChange)
		}
		lines = append(lines, below...)
	}
	return lines
}

func effects(differences []*ipc.Difference) string {
	counts := map[string]int64{}
	for _, d := range differences {
		counts[d.Effect]++
		if d.Undone {
			counts["undone"]++
		}
	}
	return Tallies(apijson.List([]string{"created", "modified", "deleted", "renamed", "outside", "undone"}, func(effect string) string { return Tally(counts[effect], effect) })...)
}

// briefChanges lists the first few of each sort of change, so that no sort crowds out another.
func briefChanges(differences []*ipc.Difference) (lines []string, cut bool) {
	const few = 10
	parents := map[string]bool{}
	for _, d := range differences {
		parents[path.Dir(string(d.Path))] = true
	}
	_, rest := divide(differences, func(d *ipc.Difference) bool { // its files tell of it
		return d.Directory && parents[string(d.Path)] && (d.Effect == "created" || d.Effect == "deleted")
	})
	folds, rest := divide(rest, isFold)
	env, rest := divide(rest, isEnv)
	ignored, rest := divide(rest, unseenByGit)
	for _, sort := range [][]string{condense(rest, ""), apijson.List(env, DescribeChange), apijson.List(ignored, DescribeChange), apijson.List(folds, DescribeChange)} {
		lines, cut = append(lines, sort[:min(len(sort), few)]...), cut || len(sort) > few
	}
	return lines, cut
}
