package agents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"parallax/ipc"
)

// reviewed has the snapshots 1 and 3 of the session "agent", and 2 of another.
func reviewed(t *testing.T) (shielded, restClient) {
	w, c := servedWith(t, "mkdir src; seq 20 > src/a.go; echo {} > package.json; echo node_modules > .gitignore; git init -q")
	w.InSession("agent", func() {
		w.Did("sed -i 's/^2$/two/' src/a.go; mkdir -p src/deep node_modules/x; echo b > src/deep/B.go; touch node_modules/x/i.js node_modules/x/j.js")
	})
	w.Did("echo mine > mine")
	w.InSession("agent", func() { w.Did("sed -i s/19/nineteen/ src/a.go; echo c > 'c[1].txt'") })
	return w, c
}

func TestRESTSelectsSnapshotsAndPaths(t *testing.T) {
	w, c := reviewed(t)
	w.Mark()
	since := url.QueryEscape(c.get("/snapshots/2").at("time"))
	for query, want := range map[string]string{
		"first=2": "4 3 2", "last=2": "2 1", "first=2&last=3&before=3": "2", "since=" + since + "&session=agent": "3",
		"pathspec=*.go": "3 1", "search=p/b.G": "1", "search=" + url.QueryEscape("[1]"): "3", "path=" + url.QueryEscape("c[1].txt"): "3",
	} {
		c.has(c.get("/snapshots?%s", query), "snapshots.id", want)
	}
	c.has(c.get("/timeline?search=INE"), "steps.snapshot.id", "2")
	c.has(c.get("/timeline?session=last"), "steps.snapshot.id", "3 1")
	for query, want := range map[string]string{
		"first=2": "c[1].txt mine src/a.go", "first=2&last=2": "mine", "since=" + since + "&session=agent": "c[1].txt src/a.go",
		"last=2&pathspec=*.go&pathspec=:!src/deep": "src/a.go",
		"session=agent&fold=true":                  "c[1].txt node_modules src/a.go src/deep src/deep/B.go",
		"session=agent&search=DEEP":                "src/deep src/deep/B.go",
		"session=agent&search=x":                   "c[1].txt node_modules/x node_modules/x/i.js node_modules/x/j.js",
	} {
		c.has(c.get("/changes?%s", query), "changes.path", want)
	}
	w.contains(c.get("/diff?session=agent&path=src/a.go&context=0").at("files.patch"), "@@ -2 +2 @@\n-2\n+two\n@@ -19 +19 @@")

	top := c.get("/tree?session=agent&fold=true")
	c.has(top, "entries.path", "node_modules src c[1].txt")
	c.has(top, "entries.files", "2 2 1")
	c.has(top, "entries.change.fold.kind", "dependencies")
	w.equal(c.all("/tree?session=agent&folder=src/&limit=1", "offset", "entries.path"), "src/deep src/a.go")
	c.has(c.get("/tree?session=agent&folder=./src/deep"), "entries.path", "src/deep/B.go")

	c.has(c.get("/changes?first=3&reuse=one"), "total", "2")
	w.Did("echo later > later")
	c.has(c.get("/changes?first=3&reuse=one"), "total", "2")
	c.has(c.get("/tree?first=3&reuse=one"), "files", "2")
	c.has(c.as(w.agent("other").token).get("/changes?first=3&reuse=one"), "total", "3")
	c.has(c.get("/changes?first=3&reuse=two"), "total", "3")
}

func TestRESTUndoesAPartAndOnlyWhatIsExpected(t *testing.T) {
	w, c := reviewed(t)
	hunks := []fields{{"path": "src/a.go", "digest": c.get("/diff?session=agent&path=src/a.go").at("files.digest"), "edits": []int{1}}}
	c.post("/undo", fields{"session": "agent", "hunks": hunks, "paths": []string{"c[1].txt"}})
	w.equal(w.Sh("grep -v '^[0-9]' src/a.go; ls"), "two\nmine\nnode_modules\npackage.json\nsrc\n")
	c.has(c.get("/diff?session=agent&path=src/a.go"), "files.undone_edits", "1")
	c.has(c.post("/undo", fields{"target": 1, "last": 2, "pathspecs": []string{"*B.go", "m*"}, "files_only": true, "dry_run": true}), "changes.path", "mine src/deep")
	c.has(c.post("/undo", fields{"since": c.get("/snapshots/2").at("time"), "paths": []string{"mine"}, "dry_run": true}), "changes.path", "mine")

	for route, request := range map[string]fields{"/rollback": {"target": 2}, "/undo": {"session": "agent"}} {
		request["dry_run"] = true
		request["expect"] = c.post(route, request).at("plan")
		request["dry_run"] = false
		w.InSession("agent", func() { w.Did("echo late > late") })
		before := w.Manifest()
		body, err := json.Marshal(request)
		w.Check(err)
		refusal := c.expect(http.StatusConflict, http.MethodPost, route, string(body))
		w.contains(refusal.at("outcome.changes.path"), "late")
		w.Same("after the refusal", before, w.Manifest())
		request["expect"] = refusal.at("outcome.plan")
		w.Undo(c.post(route, request).at("id"))
		w.InSession("agent", func() { w.Did("rm late") })
	}
}

func TestRESTLetsASessionUndoAPartOfItsOwnWork(t *testing.T) {
	w, c := servedWith(t, "true")
	a := w.agent("a")
	a.mustSh("echo 1 > one; echo 2 > two")
	other := w.Did("echo 3 > three")
	own := c.as(a.token)
	own.has(own.get("/diff?session=a&pathspec=t*"), "files.added", "1")
	own.has(own.post("/undo", fields{"session": "a", "pathspecs": []string{"t*"}}), "changes.path", "two")
	own.expect(http.StatusForbidden, http.MethodPost, "/undo", fmt.Sprintf(`{"target":%d,"paths":["three"]}`, other))
	w.equal(w.Sh("ls"), "one\nthree\n")

	// A range means the session's own snapshots in it.
	own.expect(http.StatusForbidden, http.MethodPost, "/undo", fmt.Sprintf(`{"target":1,"last":%d,"force":true}`, other))
	own.has(own.post("/undo", fields{"target": 1, "last": other}), "changes.path", "one")
	w.equal(w.Sh("ls"), "three\n")
}

func TestRESTTellsTheOwnerWhatAWriteWouldRemove(t *testing.T) {
	w, c := servedWith(t, "echo precious > notes; echo secret > ../outside; ln -s ../outside link; mkfifo pipe")
	w.setPolicy("ask: {type: [write_file, delete_file]}")
	a := w.agent("a")
	for _, one := range []struct {
		in      *ipc.Intent
		removes string
	}{
		{&ipc.Intent{Type: "write_file", Path: []byte("notes"), Replaces: []byte("prec")}, "prec"},
		{&ipc.Intent{Type: "write_file", Path: []byte("notes"), Replaces: []byte{}}, ""},
		{&ipc.Intent{Type: "write_file", Path: []byte("notes")}, "precious\n"},
		{&ipc.Intent{Type: "delete_file", Path: []byte(w.Path("notes"))}, "precious\n"},
		{&ipc.Intent{Type: "write_file", Path: []byte(w.Outside("outside"))}, ""},
		{&ipc.Intent{Type: "write_file", Path: []byte("link")}, ""},
		{&ipc.Intent{Type: "write_file", Path: []byte("pipe")}, ""},
	} {
		p := a.propose(one.in, "escalate")
		c.has(c.get("/approvals"), "approvals.removes", one.removes)
		if one.removes != "" {
			w.contains(w.Run("approvals"), "removes      "+strings.TrimSpace(one.removes))
		}
		c.post("/approvals/"+p.Action, fields{"approve": false})
	}
	if strings.Contains(w.Run("audit", "--json"), "prec") {
		t.Error("the audit log has the text of a file")
	}
}

func TestRESTPointsFromItsEarlierAddressesToItsPresentOne(t *testing.T) {
	w, first := servedWith(t, "true")
	w.Run("ui", "--stop")
	second := w.rest()
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	page, err := client.Get(strings.TrimSuffix(first.API, "v1"))
	w.Check(err)
	w.Check(page.Body.Close())
	w.equal(page.Header.Get("Location"), strings.TrimSuffix(second.API, "v1"))
	first.has(first.as(second.Token).expect(http.StatusGone, http.MethodGet, "/status", ""), "error", "moved")
}
