package rest

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
)

const prefix = "/v1"

// Limits on the body of a request.
const (
	maxLogin  = 1 << 10
	maxBody   = 1 << 20
	maxIntent = 16 << 20
)

// openAPI is made from the routes by a test, which keeps the schema library, and the
// time that it takes to start, out of the program.
//
//go:generate go test -run TestTheDocumentDescribesTheRoutes -update
//go:embed openapi.json
var openAPI []byte

func (*Server) document(context.Context, empty) (json.RawMessage, error) { return openAPI, nil }

// routes is the whole API.
func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		on(get, "/openapi.json", "getDocument", "This document", s.document).by(public),
		on(post, "/login", "login", "Trade the code of a link for a token", s.login).by(public).upTo(maxLogin),
		on(get, "/status", "getStatus", "The state of the mount, the store and Shield", s.status),
		on(get, "/events", "watch", "Server-sent events: history has last_snapshot, audit an entry, and approval an id and settled", s.events).as("text/event-stream"),

		on(get, "/snapshots", "listSnapshots", "List snapshots, newest first", s.snapshots).by(sessionsToo),
		on(post, "/snapshots", "mark", "Mark this moment", s.mark).by(sessionsToo),
		on(get, "/snapshots/{id}", "getSnapshot", "One snapshot", s.snapshot).by(sessionsToo),
		on(get, "/snapshots/{id}/changes", "listChanges", "The net change to each path", s.changesOfOne).by(sessionsToo),
		on(get, "/snapshots/{id}/diff", "getDiff", "A patch for each file, less those in .git unless they are named", s.diffOfOne).by(sessionsToo),
		on(get, "/snapshots/{id}/file", "getFile", "A file as it was when the snapshot began", s.file).as("application/octet-stream"),
		on(get, "/changes", "listSelectedChanges", "The net change that some snapshots made to each path", s.changes).by(sessionsToo),
		on(get, "/tree", "listChangedFolder", "One folder of those changes, with counts for the folders in it", s.tree).by(sessionsToo),
		on(get, "/diff", "getSelectedDiff", "A patch for each file that some snapshots changed", s.diff).by(sessionsToo),
		on(post, "/rollback", "rollback", "Return to the moment a snapshot began", s.rollback),
		on(post, "/undo", "undo", "Take back some snapshots, or some of their paths and edits, and keep other work", s.undo).by(sessionsToo),

		on(get, "/branches", "listBranches", "List the branches, oldest first, and the dropped ones too", s.branches),
		on(post, "/branches/{name}/merge", "mergeBranch", "Bring a branch's changes, or some of their paths and edits, and keep other work", s.merge),
		on(post, "/branches/{name}/drop", "dropBranch", "Unmount a branch, and put it away", s.dropBranch),
		on(post, "/branches/{name}/restore", "restoreBranch", "Bring back a branch that was dropped", s.restoreBranch),

		on(get, "/timeline", "getTimeline", "Snapshots with their verdicts, and intents that opened none, newest first", s.timeline),
		on(get, "/timeline/sessions", "listAuthors", "The sessions of history and of the audit log, newest first", s.authors),

		on(get, "/sessions", "listSessions", "List the open sessions", s.sessions),
		on(post, "/sessions", "openSession", "Open a session", s.openSession),
		on(http.MethodDelete, "/sessions/{name}", "endSession", "End a session, and void its token", s.endSession),

		on(post, "/intents/turn", "turn", "Give the prompt that labels later intents, or end the turn", s.turn).by(sessionsToo),
		on(post, "/intents/judge", "judge", "Say what tiers 0 and 1 make of an intent; it allows nothing", s.judge).by(sessionsToo).upTo(maxIntent),
		on(post, "/intents/propose", "propose", "Judge an intent, and wait for approval if need be; hanging up withdraws it", s.propose).by(sessionsToo).upTo(maxIntent),
		on(post, "/intents/begin", "begin", "Redeem a verdict; if this fails, the action must not be taken", s.begin).by(sessionsToo).upTo(maxIntent),
		on(post, "/intents/report", "report", "Say how an action went, and close its snapshot", s.report).by(sessionsToo),

		on(get, "/approvals", "listApprovals", "List the requests that wait for a person, oldest first", s.approvals),
		on(post, "/approvals/{id}", "answer", "Approve or deny a request", s.answer),

		on(get, "/audit", "listAudit", "List the audit log, newest first", s.audit),
		on(get, "/audit/verify", "verify", "Check the audit chain against its signed checkpoint", s.verify),
	}
}

// A route is one operation. Its input is a struct, whose fields come from the path, the
// query, a header or the JSON body, as their tags say.
type route struct {
	method, path, name, summary string
	access                      access
	maxBody                     int64
	media                       string // of a reply that is a stream
	in, out                     reflect.Type
	call                        func(ctx context.Context, in any) (any, error)
}

// A field is one field of a route's input.
type field struct {
	reflect.StructField
	source   string // the key of its tag: "path", "query", "header" or "json"
	name     string
	required bool
}

// fieldsOf returns the fields of a struct that come from one of the sources.
func fieldsOf(t reflect.Type, sources ...string) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		for _, source := range sources {
			if tag := f.Tag.Get(source); tag != "" && tag != "-" {
				name, option, _ := strings.Cut(tag, ",")
				required := source == "path" || option == "required" || source == "json" && option == ""
				fields = append(fields, field{f, source, name, required})
			}
		}
	}
	return fields
}

// A stream is a reply that writes itself. It has begun well, so its status is 200.
type stream func(http.ResponseWriter)

// empty is a request or a reply without fields.
type empty struct{}

func on[In, Out any](method, path, name, summary string, call func(context.Context, In) (Out, error)) route {
	return route{
		method: method, path: path, name: name, summary: summary, maxBody: maxBody, in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](),
		call: func(ctx context.Context, in any) (any, error) { return call(ctx, in.(In)) },
	}
}

func (r route) by(who access) route   { r.access = who; return r }
func (r route) upTo(size int64) route { r.maxBody = size; return r }
func (r route) as(media string) route { r.media = media; return r }

func (r route) serve(w http.ResponseWriter, request *http.Request) error {
	in := reflect.New(r.in)
	if r.method == http.MethodPost {
		if err := readBody(w, request, r.maxBody, in); err != nil {
			return err
		}
	}
	if err := readParameters(request, in.Elem()); err != nil {
		return err
	}
	out, err := r.call(request.Context(), in.Elem().Interface())
	if err != nil {
		return err
	}
	if send, ok := out.(stream); ok {
		w.Header().Set("Content-Type", r.media)
		send(w)
	} else {
		writeJSON(w, http.StatusOK, out)
	}
	return nil
}
