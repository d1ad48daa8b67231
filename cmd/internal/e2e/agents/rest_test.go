package agents

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"parallax/ipc"
)

func servedWith(t *testing.T, script string) (shielded, restClient) {
	w := newShielded(t)
	w.Sh(script)
	w.Mount()
	return w, w.rest()
}

func commandJSON(in *ipc.Intent) fields { return fields{"type": in.Type, "command": in.Command} }

// sameAs holds a reply against what a command prints.
func (c restClient) sameAs(got any, args ...string) {
	c.w.t.Helper()
	var want any
	c.w.Check(json.Unmarshal([]byte(c.w.Try(append(args, "--json")...).Stdout), &want))
	if diff := cmp.Diff(want, got); diff != "" {
		c.w.t.Fatalf("%q and REST differ:\n%s", args, diff)
	}
}

// proposing returns once the request waits, with its id and a way to its final verdict.
func (c restClient) proposing(ctx context.Context, owner restClient, intent fields) (id string, verdict func() restReply) {
	body, err := json.Marshal(fields{"intent": intent})
	c.w.Check(err)
	var reply restReply
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = c.try(ctx, http.MethodPost, "/intents/propose", string(body))
		done <- err
	}()
	c.w.eventually("the request", func() bool {
		id = owner.get("/approvals").at("approvals.id")
		return id != ""
	})
	return id, func() restReply {
		c.w.Check(<-done)
		return reply
	}
}

// events returns a function that reads on to a line with a text.
func (c restClient) events(headers ...string) func(text string) {
	response, err := c.send(c.w.t.Context(), http.MethodGet, "/events", "", headers...)
	c.w.Check(err)
	c.w.t.Cleanup(func() { _ = response.Body.Close() })
	if _, promised := c.spec.find("GET", "/events").Responses["200"].Content[response.Header.Get("Content-Type")]; promised {
		c.spec.succeeded.Store("watch", true)
	}
	lines := bufio.NewScanner(response.Body)
	return func(text string) {
		c.w.t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		c.w.t.Fatalf("the events ended without %q: %v", text, lines.Err())
	}
}

func TestRESTDoesAllThatItsDocumentSays(t *testing.T) {
	w, c := servedWith(t, "mkdir src; seq 5 > src/a; echo b > b")
	c.get("/openapi.json")
	_, code, _ := strings.Cut(c.URL, "#code=")
	c.has(c.as("").post("/login", fields{"code": code}), "token", c.Token)
	restHistory(w, c)
	restIntents(w, c)
	restAudit(w, c)
	restBranches(w, c)
	for path, operations := range c.spec.Paths {
		for method, op := range operations {
			if _, ok := c.spec.succeeded.Load(op.OperationID); !ok {
				t.Errorf("%s %s never succeeded", method, path)
			}
		}
	}
}

func restHistory(w shielded, c restClient) {
	before := w.Manifest()
	c.has(c.post("/snapshots", fields{"message": "start"}), "id", "1")
	w.InSession("s", func() { w.Did("sed -i s/2/two/ src/a; mv b c; echo new > d") })
	w.Did("sed -i s/two/deux/ src/a")
	w.Mark()

	c.has(c.get("/status?usage=true"), "last_snapshot", "4")
	c.sameAs(c.get("/snapshots/4").json, "log", "-n", "1")
	c.sameAs(c.get("/snapshots/2").json, "log", "--session", "s")
	c.has(c.get("/snapshots?session=s"), "snapshots.id", "2")
	c.has(c.get("/snapshots?path=src/"), "snapshots.id", "3 2")
	w.equal(c.all("/snapshots?limit=3", "before", "snapshots.id"), "4 3 2 1")
	w.equal(c.all("/snapshots/2/changes?limit=2", "offset", "changes.effect"), "renamed created modified")
	c.sameAs(c.get("/snapshots/3/diff").json["files"].([]any)[0], "diff", "3")
	w.contains(c.get("/snapshots/1/diff?to=now&path=src").at("files.patch"), "-2\n+deux\n")
	c.sameAs(c.get("/diff?first=3&last=3").json["files"].([]any)[0], "diff", "3")
	c.has(c.get("/changes?session=s"), "changes.path", "c d src/a")
	c.has(c.get("/tree?session=s"), "entries.path", "src c d")
	w.equal(c.get("/snapshots/3/file?path=src/a").text, "1\ntwo\n3\n4\n5\n")
	c.expect(404, "GET", "/snapshots/1/file?path=d", "")
	c.expect(404, "GET", "/snapshots/5", "")

	refusal := c.expect(409, "POST", "/undo", `{"target":2}`)
	c.has(refusal, "outcome.conflicts.snapshot", "3")
	c.sameAs(refusal.json["outcome"], "undo", "2")
	c.expect(422, "POST", "/undo", `{"target":1}`)
	c.sameAs(c.post("/rollback", fields{"target": 1, "dry_run": true}).json, "rollback", "1", "--dry-run")
	c.has(c.post("/undo", fields{}), "target", "3")
	c.has(c.post("/rollback", fields{"target": 1, "paths": []string{"d"}}), "changes.path", "d")
	c.post("/rollback", fields{"target": 1})
	w.Same("after the rollback", before, w.Manifest())
}

func restIntents(w shielded, c restClient) {
	a := c.as(c.post("/sessions", fields{"name": "coder"}).at("token"))
	c.has(c.post("/sessions", fields{"name": "hush", "otr": true}), "otr", "true")
	c.has(c.get("/sessions"), "sessions.otr", "false true")
	c.has(c.get("/sessions"), "sessions.token", "")
	write := fields{"type": "write_file", "path": "e", "content": "e"}
	c.has(c.post("/intents/propose", fields{"session": "hush", "intent": write}), "decision", "block")
	c.expect(200, "DELETE", "/sessions/hush", "")

	a.post("/intents/turn", fields{"prompt": "add e"})
	c.has(a.post("/intents/judge", fields{"intent": commandJSON(escalated)}), "decision", "escalate")
	action := a.post("/intents/propose", fields{"intent": write}).at("action")
	id := a.post("/intents/begin", fields{"action": action, "intent": write}).at("snapshot")
	w.InSession("coder", func() { w.Sh("printf e > e") })
	a.post("/intents/report", fields{"action": action})
	c.has(c.get("/snapshots/%s", id), "prompt", "add e")
	c.has(a.post("/intents/propose", fields{"intent": commandJSON(blocked)}), "decision", "block")
	a.post("/intents/propose", fields{"intent": fields{"type": "read_file", "path": "e"}})

	request, verdict := a.proposing(w.t.Context(), c, commandJSON(escalated))
	c.sameAs(c.get("/approvals").json["approvals"].([]any)[0], "approvals")
	c.has(c.get("/timeline?limit=1"), "steps.actions.state", "waiting")
	c.post("/approvals/"+request, fields{"approve": false, "reason": "not now"})
	w.contains(verdict().at("reason"), "not now")

	ctx, hangUp := context.WithCancel(w.t.Context())
	a.proposing(ctx, c, commandJSON(escalated))
	hangUp()
	w.eventually("the withdrawal", func() bool { return c.get("/timeline/sessions?limit=1").at("sessions.blocked") == "3" })

	steps := c.get("/timeline?session=coder")
	c.has(steps, "steps.actions.state", "blocked blocked blocked executed")
	c.has(steps, "steps.actions.answer", "withdrawn denied")
	c.has(steps, "steps.actions.tier", "3 3 0 1")
	c.has(steps, "steps.snapshot.id", id)
	c.has(c.get("/timeline?session=coder&reads=true"), "steps.actions.state", "blocked blocked allowed blocked executed")
	c.has(c.get("/timeline?at=%s&limit=1", id), "steps.actions.id", action)
	c.has(c.get("/timeline?path=e"), "steps.actions.id", action)
	for _, names := range []string{"steps.snapshot.id", "steps.actions.id"} {
		w.equal(c.all("/timeline?limit=2", "before", names), c.get("/timeline").at(names))
	}
	if strings.Contains(c.get("/timeline?session=hush").text, "write_file") {
		w.t.Error("the timeline has an intent that was off the record")
	}
}

func restAudit(w shielded, c restClient) {
	w.Mark()
	var hashes []string
	for line := range strings.Lines(w.Run("audit", "--json")) {
		var e struct{ Hash string }
		w.Check(json.Unmarshal([]byte(line), &e))
		hashes = append([]string{e.Hash}, hashes...)
	}
	w.equal(c.all("/audit?limit=7", "before", "entries.hash"), strings.Join(hashes, " "))
	c.has(c.get("/audit?type=API&type=rollback"), "entries.type", "rollback rollback api.login api.started")
	c.has(c.get("/audit?session=hush"), "entries.type", "session.ended session.opened")
	c.has(c.get("/audit/verify"), "ok", "true")

	c.events("Last-Event-ID", "0")(`"type":"store.created"`)
	hears := c.events()
	hears("event: history")
	a := w.agent("live")
	id := a.begin(a.propose(harmless, "allow").Action, harmless)
	hears(`"type":"action.began"`)
	// That snapshot stays open, so only the journal can tell of a change to it.
	hears = c.events()
	hears("last_snapshot")
	a.mustSh("echo more > f")
	hears(fmt.Sprintf(`{"last_snapshot":%d}`, id))
	p := a.propose(escalated, "escalate")
	hears(`{"id":"` + p.Action + `","settled":false}`)
	p.withdraw()
	hears(`{"id":"` + p.Action + `","settled":true}`)
}

func (w shielded) equal(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestRESTAdmitsOnlyWhomGRPCWould(t *testing.T) {
	w, c := servedWith(t, "echo a > a")
	w.Did("echo b > a")
	a := c.as(w.agent("a").token)
	for path, operations := range c.spec.Paths {
		route := strings.NewReplacer("/v1/changes", "/changes?first=1", "/v1/tree", "/tree?first=1", "/v1/diff", "/diff?first=1", "/v1", "", "{id}", "1", "{name}", "a", "/file", "/file?path=a").Replace(path)
		for method, op := range operations {
			method = strings.ToUpper(method)
			if op.Description == "It needs no token." {
				continue
			}
			body := map[string]string{
				"rollback": `{"target":1}`, "answer": `{"approve":true}`, "openSession": "{}", "mergeBranch": "{}", "dropBranch": "{}", "restoreBranch": "{}",
			}[op.OperationID]
			c.as("").expect(401, method, route, body)
			c.as(c.Token[1:]).expect(401, method, route, body)
			if op.Description == "For the owner alone." {
				a.expect(403, method, route, body)
			} else if method == http.MethodGet {
				a.expect(200, method, route, "")
			}
		}
	}
	a.expect(403, "POST", "/undo", `{"target":1}`)
	a.expect(403, "POST", "/intents/turn", `{"session":"b"}`)
	c.as("").expect(401, "GET", "/status?token="+c.Token, "", "Cookie", "token="+c.Token)
	c.expect(200, "DELETE", "/sessions/a", "")
	a.expect(401, "GET", "/snapshots", "")

	own := strings.TrimSuffix(c.API, "/v1")
	for _, host := range []string{"rebound.example", "127.0.0.1.example", "localhost.example:80"} {
		c.expect(403, "GET", "/status", "", "Host", host, "Origin", "http://"+host)
	}
	for _, origin := range []string{"http://site.example", "null", "http://127.0.0.1:1", own + ".example"} {
		for _, method := range []string{"POST", "OPTIONS"} {
			w.equal(c.expect(403, method, "/rollback", `{"target":1}`, "Origin", origin).header.Get("Access-Control-Allow-Origin"), "")
		}
	}
	w.contains(c.expect(200, "GET", "/status", "", "Origin", own).header.Get("Content-Security-Policy"), "default-src 'none'")
	c.expect(200, "GET", "/status", "", "Host", "localhost:9", "Origin", "http://localhost:9")
	w.equal(w.Sh("cat a"), "b\n")

	_, code, _ := strings.Cut(c.URL, "#code=")
	c.as(code).expect(401, "GET", "/status", "")
	c.post("/login", fields{"code": code})
	c.expect(401, "POST", "/login", `{"code":"`+code+`"}`)
	c.expect(401, "POST", "/login", `{"code":""}`)
	w.Unmount()
	w.keptNowhere(c.Token)
}

func TestRESTNamesWhatIsWrongWithARequest(t *testing.T) {
	w, c := servedWith(t, "echo a > a")
	w.Did("echo b > a")
	for _, wrong := range []struct {
		status              int
		request, body, says string
	}{
		{400, "POST /rollback", `{"target":1,"dryrun":true}`, `unknown field "dryrun"`},
		{400, "POST /rollback", `{"target":1,"dry_run":null}`, `"dry_run" cannot be null`},
		{400, "POST /rollback", `{"target":1,"dry_run":true,"dry_run":false}`, "twice"},
		{400, "POST /rollback", `{"target":1,"dry_run":"yes"}`, `field "dry_run" cannot be string`},
		{400, "POST /rollback?dry_run=true", `{"target":1}`, `unknown parameter "dry_run"`},
		{400, "POST /rollback", `{"target":1,"paths":[]}`, "empty"},
		{400, "POST /rollback", `{"target":1,"paths":[""]}`, `""`},
		{400, "POST /rollback", `{"target":1,"paths":["../a"]}`, "../a"},
		{400, "POST /rollback", `{"target":1,"paths":["\"a"]}`, "quoted"},
		{400, "POST /rollback", `{"target":"1"}`, "not an id"},
		{400, "POST /rollback", `{}`, `"target" is missing`},
		{400, "POST /rollback", `{"target":1} {}`, "after top-level value"},
		{400, "POST /rollback", `{"target":1`, "JSON"},
		{404, "POST /rollback", `{"target":9}`, "no such snapshot"},
		{400, "POST /undo", ``, "not a JSON object"},
		{400, "POST /undo", `{"target":0}`, "not an id"},
		{400, "POST /undo", `{"session":""}`, "either"},
		{400, "POST /undo", `{"paths":[]}`, "empty"},
		{400, "POST /undo", `{"paths":[""]}`, "empty"},
		{400, "POST /undo", `{"pathspecs":[]}`, "empty"},
		{400, "POST /undo", `{"pathspecs":[""]}`, "pathspec"},
		{400, "POST /undo", `{"hunks":[]}`, "empty"},
		{400, "POST /undo", `{"hunks":[{"path":"a","digest":"x","edits":[]}]}`, "empty"},
		{400, "POST /undo", `{"hunks":[{"path":"a","digest":"x","edits":[null]}]}`, "null"},
		{400, "POST /undo", `{"hunks":[{"path":"a","edits":[0]}]}`, `"hunks.digest" is missing`},
		{400, "POST /undo", `{"expect":""}`, "empty"},
		{400, "POST /undo", `{"last":1}`, `needs a "target"`},
		{400, "POST /undo", `{"since":"1h"}`, "a time is written"},
		{400, "POST /undo", `{"since":"0001-01-01T00:00:00Z"}`, "never set"},
		{400, "POST /undo", `{"target":2,"last":1}`, "ends before it begins"},
		{400, "POST /undo", `{"since":{}}`, "since"},
		{400, "POST /rollback", `{"target":1,"expect":""}`, "empty"},
		{400, "GET /snapshots?search=a&path=a", "", "either"},
		{400, "GET /changes?first=1&pathspec=:(nonsense)a", "", "pathspec"},
		{400, "GET /changes", "", "nothing to compare"},
		{400, "POST /snapshots", "{\"message\":\"\xff\"}", "UTF-8"},
		{400, "POST /rollback", `{"target":1,"paths":["caf\udce9"]}`, "surrogate"},
		{400, "POST /rollback", `{"target":1,"paths":["\ud83d\u0041"]}`, "surrogate"},
		{404, "POST /rollback", `{"target":1,"paths":["\ud83d\ude00\\udce9"]}`, "\U0001f600"},
		{413, "POST /snapshots", `{"message":"` + strings.Repeat("a", 1<<20) + `"}`, "1048576 bytes"},
		{400, "POST /intents/judge", `{"intent":{"type":"x","cmd":""}}`, `unknown field "intent.cmd"`},
		{400, "POST /intents/judge", `{"intent":{"type":"x","body":"a","body_base64":"YQ=="}}`, "both"},
		{400, "POST /intents/judge", `{"intent":{"type":"x"}}`, "names no session"},
		{400, "POST /approvals/x", `{}`, `"approve" is missing`},
		{400, "GET /snapshots?limit=1001", "", "from 1 to 1000"},
		{400, "GET /snapshots?limit=1&limit=2", "", "twice"},
		{400, "GET /snapshots?session=%ff", "", "UTF-8"},
		{400, "GET /snapshots/first", "", `"id"`},
		{400, "GET /snapshots/1/file", "", `"path" is missing`},
		{400, "GET /timeline?before=7", "", `"before"`},
		{404, "GET /timeline?at=7", "", "no such snapshot"},
		{404, "GET /nothing", "", "no route"},
		{405, "GET /rollback", "", "GET"},
	} {
		method, route, _ := strings.Cut(wrong.request, " ")
		r := c.expect(wrong.status, method, route, wrong.body)
		w.contains(r.at("message"), wrong.says)
		if r.at("hint") == "" {
			t.Errorf("%s has no hint", r.text)
		}
	}
	c.expect(415, "POST", "/rollback", `{"target":1}`, "Content-Type", "text/plain")
	for range 16 {
		c.events()("event: history")
	}
	c.expect(429, "GET", "/events", "")
	w.equal(w.Sh("cat a"), "b\n")
}

func TestRESTCarriesAnyBytes(t *testing.T) {
	w, c := servedWith(t, "true")
	for _, name := range []string{"caf\xe9", `"quoted"`, "a\nb\u202e &+%41"} {
		w.Check(os.WriteFile(w.Path(name), []byte("old\xff\n"), 0o644))
		mark := w.Mark()
		w.Check(os.Remove(w.Path(name)))
		diff := c.get("/snapshots/%d/diff?to=now", mark)
		c.sameAs(diff.json["files"].([]any)[0], "diff", fmt.Sprint(mark), "now")
		exact, err := base64.StdEncoding.DecodeString(diff.at("files.patch_base64"))
		w.Check(err)
		w.contains(string(exact), "-old\xff\n")
		w.equal(c.get("/snapshots/%d/file?path=%s", mark, url.QueryEscape(diff.at("files.path"))).text, "old\xff\n")
		c.post("/rollback", fields{"target": mark, "paths": []string{diff.at("files.path")}})
		_, err = os.Stat(w.Path(name))
		w.Check(err)
	}
	w.setPolicy("ask: {type: write_file}")
	a, intent := w.agent("a"), fields{"type": "write_file", "path": `"caf\xe9"`, "content_base64": "/w=="}
	id, verdict := c.as(a.token).proposing(t.Context(), c, intent)
	c.sameAs(c.get("/approvals").json["approvals"].([]any)[0], "approvals")
	c.has(c.post("/approvals/"+id, fields{"approve": true}), "intent.content_base64", "/w==")
	a.begin(verdict().at("action"), &ipc.Intent{Type: "write_file", Path: []byte("caf\xe9"), Content: []byte{0xff}})
}

func TestRESTIsOffUntilItIsAskedFor(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	trail := func() (steps string) {
		for _, e := range w.entries("api") {
			steps += fmt.Sprintf("%s by %s; ", strings.TrimPrefix(e.Type, "api."), e.Data["by"])
		}
		return steps
	}
	w.equal(trail(), "")
	first := w.rest()
	w.equal(w.rest().API, first.API)
	w.Run("ui", "--stop")
	w.equal(trail(), "started by owner; stopped by owner; ")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	w.Run("config", "set", "api.addr", taken.Addr().String())
	w.Refuses(1, "address already in use", "ui")
	w.Check(taken.Close())
	w.Run("config", "set", "api.enabled", "true")
	w.eventually("the start", func() bool { return strings.HasSuffix(trail(), "started by settings; ") })
	second := w.rest()
	w.equal(second.API, "http://"+taken.Addr().String()+"/v1")
	second.as(first.Token).expect(401, "GET", "/status", "")

	second.events()("event: history") // which must not hold up the unmount
	w.Unmount()
	w.Refuses(1, "not mounted", "ui")
	w.Mount()
	second.as("").get("/openapi.json")
	w.Run("config", "set", "api.enabled", "false")
	w.eventually("the stop", func() bool { return strings.HasSuffix(trail(), "stopped by settings; ") })
	again, err := net.Listen("tcp", taken.Addr().String())
	w.Check(err)
	w.Check(again.Close())
}

func TestRESTKeepsRoomForThoseWithAToken(t *testing.T) {
	w, c := servedWith(t, "true")
	hears, a := c.events(), c.as(w.agent("a").token)
	id, verdict := a.proposing(t.Context(), c, commandJSON(escalated))
	api, err := url.Parse(c.API)
	w.Check(err)
	var idle []net.Conn
	for range 300 {
		conn, err := net.Dial("tcp", api.Host)
		w.Check(err)
		t.Cleanup(func() { _ = conn.Close() })
		idle = append(idle, conn)
	}
	c.post("/approvals/"+id, fields{"approve": true})
	c.has(verdict(), "decision", "allow")
	hears(`"settled":true`)

	w.Check(idle[0].SetReadDeadline(time.Now().Add(5 * time.Second)))
	if _, err := idle[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest connection without a token was not closed: %v", err)
	}
}
