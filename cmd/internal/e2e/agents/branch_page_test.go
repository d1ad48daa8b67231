//go:build page

package agents

import "testing"

func TestPageReviewsMergesAndDropsABranch(t *testing.T) {
	w := newShielded(t)
	w.Sh("seq 30 > lines; echo old > old")
	w.Mount()
	branch := w.Branch("fix/one")
	branch.Sh("sed -i 's/^2$/two/; s/^28$/theirs/' lines; rm old; echo new > new")
	w.Did("sed -i s/^28$/ours/ lines")
	before, b := w.Manifest(), w.openPage()

	b.click(".author.branch", "fix/one")
	b.shows("#about h2", "Branch fix/one")
	b.shows(".line.good", "two")
	b.lacks("#detail button", "Undo")
	b.press("m")
	b.shows("#preview", "have both changed")
	b.shows("#preview li", "lines")
	b.until(`document.getElementById("confirm").disabled`)
	b.click("#cancel", "")
	w.Same("after the preview", before, w.Manifest())

	b.click(`button[aria-label="Merge the edit at line 2"]`, "Merge")
	b.confirms("1 modified", "Merged one edit to lines of the branch fix/one")
	w.Sh("grep -q two lines; grep -q ours lines; test -e old")

	branch.Sh("sed -i s/theirs/28/ lines; echo late > late")
	b.click("#about button", "Refresh")
	b.shows(".file header", "late")
	b.click("#about button", "Merge")
	b.confirms("2 created, 1 deleted", "Merged the branch fix/one")
	w.Sh("grep -q ours lines; test -e new; test ! -e old")

	b.click("#about button", "Drop")
	b.shows("#about .chip", "dropped")
	w.contains(w.Run("branch", "list", "--all"), "dropped")
	b.click("#toast button", "Bring it back")
	b.shows("#about button", "Merge")
	b.click("#top a", "Timeline")
	b.shows(".step.merge", "parallax branch merge fix/one")
}
