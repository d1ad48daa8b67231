//go:build page

package agents

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"parallax/ipc"
)

func (b *browser) confirms(preview, done string) {
	b.w.t.Helper()
	b.shows("#preview", preview)
	b.click("#confirm", "")
	b.shows("#toast", done)
}

func (b *browser) findsFile(text string) {
	b.w.t.Helper()
	b.shows(".find", "")
	b.press("f")
	b.write(text)
}

func TestPageReviewsASessionAndKeepsTheGoodHalf(t *testing.T) {
	w, _ := shop(t)
	b := w.openPage()
	b.shows(".author.undone", "Remove what is no longer used")
	b.click(".author:not(.undone)", "Totals ignore quantities")
	b.shows(".turn header", "Note it in the changelog")
	b.shows(".step", "npm install")
	b.shows(".fold", "30 files")
	b.shows(".fold li", "committed")
	b.shows(".line.good .hljs-comment", "never negative")
	b.shows(".line .hljs-keyword", "func")
	b.lacks("#changes", "checkout.md")
	b.lacks("#changes", "part7.js")

	b.lacks(".line", "Clear()")
	b.click(".gap button", "Show the rest")
	b.shows(".line", "Clear()")
	b.click(".switch button", "Split")
	b.until(`%s.querySelector(".line.bad").textContent.endsWith("item.Price")`, element(".split .row", "item.Quantity"))

	b.click(`.row button[aria-label$="line 14"]`, "Undo")
	b.confirms("item.Quantity", "Undid one edit to cart/total.go")
	w.Holds("cart/total.go", strings.NewReplacer("in cents", "in cents, and never negative", "sum - c.Discount", "max(sum-c.Discount, 0)").Replace(pictureSource))
	b.shows(".row.undone", "item.Quantity")
	b.shows(".row:not(.undone)", "never negative")
	b.shows(".line", "Clear()")
	b.shows("#about .chip", "partly undone")

	b.click(".tree a", "total_test.go")
	b.click(`.file[aria-current="true"] button`, "Undo file")
	b.confirms("cart/total_test.go", "Undid cart/total_test.go")
	w.equal(w.Sh("ls cart"), "total.go\n")
	b.shows(".file.undone", "total_test.go")
	b.shows(".tree .undone", "total_test.go")
	b.shows(".step.undone", "total_test.go")
	b.picture("undone")

	b.click(".tree button", "node_modules")
	b.click(".tree a", "part7.js")
	b.sees(`.file[aria-current="true"] .line.good`, "7")
	b.findsFile("T23")
	b.shows(".file .line.good", "23")

	b.click("#about button", "Undo session")
	b.shows("#preview summary", "the index, branch main")
	b.lacks("#preview li", ".git/")
	b.picture("preview-git")
	b.click("#preview summary", ".git/")
	b.shows("#preview li", ".git/refs/heads/main")
	b.confirms("CHANGELOG.md", "Undid the session claude-3")
	w.equal(w.Sh("git log --format=%s; cat CHANGELOG.md docs/checkout.md"), "first\n# Changes\n# Checkout\n")
	w.Holds("cart/total.go", pictureSource)
	b.press("s")
	b.shows(".author.undone", "claude-3")
}

func TestPageRefusesToConfirmAPreviewThatIsOutOfDate(t *testing.T) {
	w := newShielded(t)
	w.Sh("echo old > listed; echo old > unlisted")
	w.Mount()
	w.Did("echo new > listed")
	b := w.openPage()
	b.press("t")
	b.click("#about button", "Roll back to before")
	b.shows("#preview h3", "1 modified")

	w.Did("echo new > unlisted")
	b.shows(".step", "#2")
	b.lacks("#preview", "unlisted") // or it could change under the pointer
	b.click("#confirm", "Roll back")
	b.shows("#preview", "nothing was done")
	b.shows("#preview li", "unlisted")
	w.equal(w.Sh("cat listed unlisted"), "new\nnew\n")
	b.confirms("2 modified", "Rolled back")
	w.equal(w.Sh("cat listed unlisted"), "old\nold\n")
}

func TestPageWritesConflictMarkersWhenAsked(t *testing.T) {
	w := newShielded(t)
	w.Sh("echo one > a")
	w.Mount()
	w.InSession("agent", func() { w.Did("echo two > a") })
	w.Did("echo three > a")
	b := w.openPage()
	b.click(".author", "agent")
	b.click(".file button", "Undo file")
	b.shows("#preview li", "conflict")
	b.click("#merge", "")
	b.confirms("markers", "Conflict markers are in 1 file")
	w.contains(w.Read("a"), "<<<<<<<", "one\n", "three\n")
}

func TestPageShowsWhatAnApprovedWriteWouldRemove(t *testing.T) {
	w := newShielded(t)
	w.Sh("printf 'kept\\nprecious\\n' > notes")
	w.Mount()
	w.setPolicy("ask: {type: write_file}")
	a, b := w.agent("coder"), w.openPage()
	for _, in := range []*ipc.Intent{{Replaces: []byte("precious"), Content: []byte("cheap")}, {Content: []byte("kept\ncheap\n")}} {
		in.Type, in.Path = "write_file", []byte("notes")
		p := a.propose(in, "escalate")
		b.shows(".request .line.bad", "precious")
		b.shows(".request .line.good", "cheap")
		b.lacks(".request .line:is(.good, .bad)", "kept")
		b.picture("request")
		p.withdraw()
		b.lacks(".request", "")
	}
}

func TestPageFindsOneFileAmongThousands(t *testing.T) {
	w := newShielded(t)
	w.Write("out/flat/zebra_Needle.txt", "old\n")
	w.Mount()
	a := w.agent("coder")
	w.Did("echo other > other")
	id := a.does(command("generate"), "cd out/flat; rm zebra*; seq -f file%04g.txt 4200 | xargs touch; echo found > zebra_Needle.txt")
	c := w.rest()
	c.has(c.get("/timeline/sessions"), "sessions.deleted", "1 0") // neither list has waited for a comparison
	c.has(c.get("/timeline"), "steps.snapshot.deleted", "1 0")
	b := w.openPage()
	b.press("t")
	b.shows(".file", "file0001")
	b.press("/")
	b.write("needle")
	b.press("Enter")
	b.shows(selectedStep, fmt.Sprint("#", id))
	b.lacks(".step", "other")
	b.sees(".line.good", "found")

	b.shows(selectedStep, "1 modified")
	b.lacks(selectedStep, "deleted")

	b.reload()
	b.shows(".summary", "4,201 files")
	b.until(`document.querySelectorAll(".tree a").length == 200 && document.querySelectorAll(".file").length <= 50`)
	b.click(".tree button", "4,001 more")
	b.click(".tree a", "file0333")
	b.sees(`.file[aria-current="true"] .name`, "file0333")
	// History may grow meanwhile, if only by the end of a step, and the page then compares again.
	w.eventually("a search within one comparison", func() bool {
		b.findsFile("file0007")
		b.shows(".summary", "1 found")
		b.lacks(".line.good", "found")
		b.press("Escape")
		b.requested = nil
		b.findsFile("A_nee")
		b.sees(".line.good", "found")
		b.press("Escape")
		words := map[string]bool{}
		for _, url := range b.requested {
			if _, after, found := strings.Cut(url, "reuse="); found {
				words[after[:36]] = true
			}
		}
		return len(words) == 1
	})
}

// holdBack keeps the page's requests for a route waiting, until the returned call.
func (b *browser) holdBack(route string) (release func()) {
	b.eval(fmt.Sprintf(`{ const plain = fetch, gate = Promise.withResolvers(); window.held = false;
		window.release = () => { fetch = plain; gate.resolve() };
		fetch = async (url, init) => { if (url.startsWith(%q)) { held = true; await gate.promise } return plain(url, init) } }`, "/v1/"+route))
	return func() {
		b.until("held")
		b.eval("release()")
	}
}

func TestPageStaysInHandWhileTheDaemonIsSlow(t *testing.T) {
	w := newShielded(t)
	w.Sh("echo one > a")
	w.Mount()
	w.InSession("agent", func() { w.Did("echo two > a; echo b > b") })
	w.Did("echo three > a")
	b := w.openPage()
	b.shows(".author", "agent")

	release := b.holdBack("diff")
	b.eval(`location.hash = "session=last&file=a"`)
	b.shows(`.file[aria-current="true"]`, "a")
	b.until(`location.hash == "#session=agent&file=a"`)
	b.press("f")
	release()
	b.shows(".line.good", "two")
	b.until(`document.activeElement.matches(".find")`)

	release = b.holdBack("changes")
	b.press("b", "Enter")
	release()
	b.shows(`.file[aria-current="true"]:focus .name`, "b")

	b.click("#about button", "Undo session")
	b.click("#merge", "")
	b.shows("#preview li", "markers")
	release = b.holdBack("undo")
	b.click("#confirm", "")
	b.shows("#preview", "Working")
	b.shows("#force:disabled", "")
	b.press("Escape")
	b.lacks("#restore", "")
	b.click(".file button", "Undo file")
	b.shows("#restore", "Working")
	release()
	b.shows("#toast", "Undid the session agent")
}

func TestPageShowsChangesThatNoLineShows(t *testing.T) {
	w := newShielded(t)
	w.Sh("mkdir lib; echo a > lib/a; echo echo > tool; echo text > swapped; printf end > cr")
	w.Mount()
	a := w.agent("coder")
	a.isAsked(strings.Repeat("Mind the details. ", 100))
	a.does(command("work"), `chmod 777 lib; echo b > lib/a; chmod +x tool; ln -s lib/a link; ln -sf tool swapped; printf 'end\r' > cr`)
	b := w.openPage()
	b.click(".author", "coder")
	for name, trait := range map[string]string{"lib/": "mode", "tool": "plain file → executable", "link": "symlink", "swapped": "plain file → symlink"} {
		b.until(`[...document.querySelectorAll(".file > header")].some(e => e.querySelector(".name").textContent == %q && e.textContent.includes(%q))`, name, trait)
	}
	b.shows(".line.good", `end\r`)
	b.lacks(".file", "CRLF")
	b.picture("traits")

	// A long prompt leaves room for them.
	b.resize(400, 700)
	b.sees(".find", "")
	b.click(".back", "")
	b.click(".step", "work")
	b.shows("#about h2", "Step")
	b.sees(".find", "")
	b.picture("long-prompt-400")
}

func TestPageFollowsARunningStepAndCountsOverwrites(t *testing.T) {
	w := newShielded(t)
	w.Sh("for f in a b c d; do echo old > $f; done")
	w.Mount()
	a, b := w.agent("coder"), w.openPage()
	b.press("t")
	action := a.propose(harmless, "allow").Action
	a.begin(action, harmless)
	a.mustSh("rm a")
	b.shows(selectedStep, "1 deleted")
	a.mustSh("echo first > a")
	b.shows(".line.good", "first")
	b.shows(selectedStep, "1 modified")
	a.mustSh("echo second >> a") // which changes no count
	b.shows(".line.good", "second")
	a.mustSh("echo new > tmp; mv tmp b; cp --remove-destination b c; install -m 644 b d")
	a.report(action, "")
	b.shows(selectedStep, "4 modified")
	b.lacks("main", "deleted")

	// A blocked intent lies between two steps, and the list is narrowed to neither.
	a.propose(blocked, "block")
	second := w.Did("echo e > e")
	b.press("/")
	b.write("nothing-has-this")
	b.press("Enter")
	b.lacks(".step", "")
	for _, id := range []string{second.String(), "1"} {
		b.press("/")
		b.write("#" + id)
		b.press("Enter")
		b.shows(selectedStep, "#"+id)
		b.shows("#about h2", "#"+id)
	}
	b.press("/", "#", "9", "9", "Enter")
	b.shows("#about .notice", "99")
}

func TestPageURLsOutliveAReloadAndAMount(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	a := w.agent("coder")
	a.does(command("write"), `mkdir src; seq 100 > src/a; echo last > 'src/z &#%.txt'`)
	a.propose(blocked, "block")
	b := w.openPage()
	places := map[string]func(){}
	keep := func(check func()) {
		t.Helper()
		check()
		places[b.eval("location.href").(string)] = check
		b.reload()
		check()
	}
	b.click(".author", "coder")
	keep(func() { b.shows("#about h2", "coder") })
	b.click(".step.loose", "")
	keep(func() { b.shows("#about", blocked.Command) })
	b.click(".step", "#1")
	b.shows("#about h2", "#1")
	b.click(".tree a", "z &#%.txt")
	keep(func() { b.sees(`.file[aria-current="true"] .line`, "last") })

	old, oldTab := w.rest(), b.Tab
	for range 2 {
		w.Unmount()
		w.Mount()
		w.rest()
	}
	link := strings.TrimSpace(w.Run("ui", "--no-open"))
	if strings.HasPrefix(link, strings.TrimSuffix(old.API, "v1")) {
		t.Fatalf("%s has the origin of an earlier mount, which another process may have served since", link)
	}
	b.click("#gate button", "Reload")
	b.shows("#gate", "No tab is signed in")
	b.newTab()
	b.visit(link)
	b.shows("#link", "Live")
	b.Tab = oldTab
	b.sees(`.file[aria-current="true"] .line`, "last")
	b.newTab()
	for url, check := range places {
		b.visit(url)
		check()
	}
}

func TestPageShowsTextOfAnyKindUndamaged(t *testing.T) {
	const family, hebrew, persian = "👨\u200d👩\u200d👧 ❤\ufe0f", "שלום עולם", "می\u200cخواهم"
	w := newShielded(t)
	w.Sh(`printf 'one\r\ntwo\r\n' > dos.txt; printf 'same\r\n' > ends.txt; echo 'שלום חבר' > words.txt`)
	w.Mount()
	w.InSession("s", func() {
		w.Did(fmt.Sprintf(`printf 'one\r\n2\r\n' > dos.txt; echo same > ends.txt; printf '%s\n%s\n%s\nif a\342\200\215b\n' > words.txt; echo x > "$(printf 'caf\351')"`, hebrew, family, persian))
	})
	b := w.openPage()
	b.click(".author", "")
	b.shows(".line.good", family)
	b.shows(".line.good", persian)
	b.shows(".line.good", "if aU+200Db")
	b.until(`document.querySelectorAll(".file .unseen").length == 1`)
	b.until(`(e => e.querySelector("header").textContent.includes("CRLF") && !e.querySelector(".end"))(%s)`, element(".file", "dos.txt"))
	b.shows(".line.bad", "sameCRLF")
	// The first word, which is not marked, stands to the right of the second, which is.
	b.until(`(e => { const first = new Range(); first.selectNode([...e.childNodes].find(n => n.textContent));
		return first.getBoundingClientRect().left >= e.querySelector("mark").getBoundingClientRect().right - 1 })(%s)`, element(".line.good bdi", hebrew))
	b.picture("text")

	b.click(".tree a", `caf\xe9`)
	b.click(`.file[aria-current="true"] button`, "Undo file")
	b.confirms("removed", "Undid")
	names, err := os.ReadDir(w.Dir)
	w.Check(err)
	if slices.ContainsFunc(names, func(e os.DirEntry) bool { return e.Name() == "caf\xe9" }) {
		t.Error("the file whose name is not UTF-8 is still there")
	}
}
