//go:build page

package agents

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parallax/cmd/internal/e2e/harness"
	"parallax/ipc"
)

var pageSnapshots = flag.Int("page.snapshots", 250, "how many snapshots to page through")

const (
	selectedStep = `.step[aria-selected="true"]`
	markup       = `<img src=x onerror="document.title='run'">`
)

func (w shielded) openPage() *browser {
	w.t.Helper()
	b := w.browser()
	b.visit(strings.TrimSpace(w.Run("ui", "--no-open")))
	b.shows("#link", "Live")
	return b
}

// does announces an intent, and runs one of the test's own scripts for it.
func (a *agent) does(in *ipc.Intent, script string) harness.ID {
	a.w.t.Helper()
	action := a.propose(in, "allow").Action
	id := a.begin(action, in)
	a.mustSh(script)
	a.report(action, "")
	return id
}

func (a *agent) isAsked(prompt string) {
	_, err := a.Turn(a.w.t.Context(), &ipc.TurnRequest{Prompt: prompt})
	a.w.Check(err)
}

func TestPageRollsBackAndApprovesWithMarkupAsText(t *testing.T) {
	w := newShielded(t)
	name := markup + "\u202e.txt"
	w.Check(os.WriteFile(w.Path(name), []byte("<b>old</b>\n"), 0o644))
	w.Mount()
	before, b, a := w.Manifest(), w.openPage(), w.agent("coder")
	b.shows("#sessions", "Nothing has changed yet")
	b.click("#top a", "Timeline")
	b.shows("#steps", "Nothing has changed yet")
	b.shows("#chain", "Whole")
	noMarkup := func() {
		t.Helper()
		b.until(`!document.querySelector("img[src=x], :is(main, #approvals, dialog) :is(b:not(.toned), script)") && !document.body.textContent.includes("\u202e")`)
	}

	a.isAsked("fix <b>this</b>")
	id := a.does(command("echo '<script>alert(1)</script>'"), `for f in *.txt; do echo '<b>new</b>' > "$f"; done`)
	a.propose(blocked, "block")
	b.shows(".turn header", "fix <b>this</b>")
	b.shows(".step.loose", "blocked")
	b.click(".step", "<script>alert(1)</script>")
	b.shows(".file header", markup+"U+202E.txt")
	b.shows(".line.bad", "<b>old</b>")
	b.shows(".line.good mark", "new")
	b.shows("#detail", "allowed")

	changed := w.Manifest()
	b.click("#about button", "Roll back to before")
	b.shows("#restore-title", fmt.Sprintf("Roll back to before #%d", id))
	b.shows("#preview li", markup)
	noMarkup()
	w.Same("after the preview", changed, w.Manifest())
	b.click("#confirm", "Roll back")
	b.shows("#toast", fmt.Sprintf("Rolled back to before #%d: 1 modified", id))
	w.Same("after the rollback", before, w.Manifest())
	b.shows(".step.rollback", fmt.Sprintf("Rolled back to before #%d", id))
	b.shows(".step.undone", "<script>")

	p := a.propose(command(escalated.Command+" # "+markup+"\x1b[2J\u202e"), "escalate")
	b.shows(".request pre", markup+"ESC[2JU+202E")
	b.until(`document.title == "(1) project · parallax"`)
	noMarkup()
	b.click(".request button", "Approve")
	p.ends("allow 3")
	b.lacks(".request", "")
	b.shows(".step", "approved")

	// The audit log, which wakes the page for all else, says nothing of this request.
	c := w.rest()
	hush := c.as(c.post("/sessions", fields{"otr": true}).at("token"))
	b.click("#top a", "Sessions")
	b.shows(".author", "off the record")
	b.shows(".author", "fix <b>this</b>")
	noMarkup()
	_, verdict := hush.proposing(t.Context(), c, commandJSON(escalated))
	b.click(".request button", "Deny")
	c.has(verdict(), "decision", "block")
	b.lacks(".request", "")

	for _, url := range b.requested {
		if !strings.HasPrefix(url, strings.TrimSuffix(c.API, "v1")) || strings.Contains(url, c.Token) {
			t.Errorf("the page asked for %s", url)
		}
	}
	b.until(`document.cookie == "" && localStorage.length == 0`)

	// The browser itself would refuse a slip.
	b.expected = "TrustedHTML"
	b.until(`(() => { try { document.body.innerHTML = "x" } catch { return true } })()`)
}

func TestPageByKeyboard(t *testing.T) {
	w := newShielded(t)
	w.Sh("echo one > a")
	w.Mount()
	a := w.agent("coder")
	a.does(command("echo two > a"), "echo two > a")
	w.Did("echo three > a")
	b := w.openPage()
	b.shows(".author", "coder")
	b.press("t")
	b.shows(selectedStep, "#2")

	b.press("ArrowDown")
	b.shows("#about h2", "#1")
	b.press("u")
	b.shows("#preview li", "in #2")
	b.until(`document.getElementById("confirm").disabled && document.activeElement.id == "cancel"`)
	w.eventually("a tab to the override", func() bool {
		b.press("Tab")
		return b.eval("document.activeElement.id") == "force"
	})
	b.press(" ")
	b.shows("#preview h3", "1 modified")
	b.shows("#restore-about", "overwrites any later work")
	b.lacks("#restore", "keeps")
	b.shows("#confirm", "Overwrite")
	b.press("Tab", "Tab", "Enter")
	b.shows("#toast", "Undid #1")
	w.equal(w.Sh("cat a"), "one\n")

	p := a.propose(escalated, "escalate")
	b.shows(`.request button[aria-disabled="false"]`, "Deny")
	b.press("a", "Enter", "Tab", "Tab", "Tab", "Tab")
	b.write("just run a test")
	b.press("Escape", "a", "Tab", "Enter")
	w.contains(p.ends("block 3").Reason, "just run a test")
	b.lacks(".request", "")

	a.does(command("make three"), "echo b > b; echo c > c; echo d > d")
	b.press("s")
	b.until(`document.querySelector(".author").checkVisibility() && document.querySelector(".author").textContent.includes("2 steps")`)
	b.press("j", "Enter")
	b.shows("#about h2", "coder")
	b.lacks(".step", "#2")
	b.shows(".step", "denied")
	b.shows(".tree a", "c")
	b.press("f")
	b.write("b")
	b.shows(".summary", "1 found")
	b.press("Enter")
	b.shows(`.file[aria-current="true"]:focus`, "b")
	b.press("v", "x")
	b.shows(`.switch [aria-pressed="true"]`, "Split")
	b.shows("#preview li", "removed")
	b.press("Tab", "Enter")
	b.shows("#toast", "Undid b in the session coder")
	w.equal(w.Sh("ls"), "a\nc\nd\n")

	b.press("j")
	b.shows(".file", "d")
	b.shows("#about", "make three")
	b.shows(".tree a", "c")
	for _, step := range [][2]string{{"]", "b"}, {"]", "c"}, {"[", "b"}} {
		b.press(step[0])
		b.shows(`.file[aria-current="true"]:focus .name`, step[1])
	}
}

func TestPageSignsInOnceAndKeepsItsLinkOutOfArguments(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.Check(os.WriteFile(w.Outside("opener"), []byte("#!/bin/sh\necho \"$@\" > \"$0.new\"; mv \"$0.new\" \"$0.args\"\n"), 0o755))
	w.Env = append(w.Env, "BROWSER="+w.Outside("opener"))
	b := w.browser()
	link := strings.TrimSpace(w.Run("ui"))
	var args []byte
	w.eventually("the browser's start", func() bool {
		args, _ = os.ReadFile(w.Outside("opener.args"))
		return len(args) > 0
	})
	w.equal(string(args), w.stateDir()+"/open.html\n")

	b.visit("file://" + strings.TrimSpace(string(args)))
	b.shows("#link", "Live")
	b.visit(link)
	b.shows("#gate", "has been used")
	b.visit(strings.TrimSpace(w.Run("ui", "--no-open")))
	b.shows("#link", "Live")
	w.Run("ui", "--stop")
	b.shows("#link", "Not connected")
}

func TestPageHoldsOnePageOfALongHistory(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.InSession("early", func() { w.Did("echo first > first") })
	for left := *pageSnapshots - 1; left > 0; left -= 2000 {
		w.Start(w.Dir, "bash", "-c", fmt.Sprintf("set -m; for ((i = 0; i < %d; i++)); do (echo $i >> file$((i %% 50))); done", min(left, 2000))).Wait()
	}
	last, b := w.Mark(), w.browser()
	if int(last) <= *pageSnapshots {
		t.Fatalf("%d commands made only %d snapshots", *pageSnapshots, last-1)
	}
	reaches := func(what string, id harness.ID, act func()) {
		t.Helper()
		began := time.Now()
		act()
		b.shows(selectedStep+fmt.Sprintf("#snapshot-%d", id), "")
		t.Logf("%s: %v", what, time.Since(began))
		b.until(`document.querySelectorAll(".step").length <= 100`)
	}
	search := func(text string) func() {
		return func() {
			b.press("/")
			b.write(text)
			b.press("Enter")
		}
	}
	reaches("opening", last, func() { b.visit(strings.TrimSpace(w.Run("ui", "--no-open")) + "&view=steps") })
	reaches("past the end of a page", last-100, func() { b.press("End", "j") })
	reaches("back over its start", last-99, func() { b.press("k") })
	reaches("a jump", 2, search("#2"))
	began := time.Now()
	b.shows("#detail .line.good", "0")
	t.Logf("its diff: %v", time.Since(began))
	reaches("a newer page", 52, func() { b.press("p") })
	reaches("the oldest session", 1, func() {
		b.press("s")
		b.click(".author", "early")
		b.shows("#range", "#1 to #1")
		b.press("j")
	})
	reaches("a step of another session", 120, search("#120"))
	b.shows("#about h2", "#120")
	reaches("the newest", last, func() { b.press("g") })
	reaches("a part of a path", 1, search("IRS"))
}

func TestPageSaysThatTheChainIsBroken(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.Unmount()
	w.Sh("sed -i 1s/store.created/store.crafted/ .openparallax/audit.jsonl")
	w.Mount()
	b := w.openPage()
	b.shows("#chain", "Broken")
	b.shows("#chain", "Line 1")
	w.Unmount()
	b.shows("#link", "Not connected")
	w.Sh("sed -i 1s/store.crafted/store.created/ .openparallax/audit.jsonl")
}

func TestPageLeavesAnIdleDaemonAsleep(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	b := w.openPage()
	b.press("t")
	w.Did("echo a > a")
	b.shows("#detail .line", "a")
	threads := fmt.Sprintf("/proc/%d/task/*/schedstat", w.Status().PID)
	timeRun := func() (all string) {
		files, _ := filepath.Glob(threads)
		for _, file := range files {
			text, _ := os.ReadFile(file) // a thread may have ended
			all += string(text)
		}
		return all
	}
	w.eventually("a rest of three seconds", func() bool {
		before := timeRun()
		time.Sleep(3 * time.Second)
		return before != "" && timeRun() == before
	})
	w.Did("echo b > b")
	b.shows(".step", "#2")
}
