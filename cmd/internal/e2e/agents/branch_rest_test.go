package agents

import (
	"strings"
	"testing"
)

func restBranches(w shielded, c restClient) {
	const route = "/branches/fix%2Fone"
	w.Branch("fix/one").Sh("echo theirs > made; echo more > more")
	c.sameAs(c.get("/branches").json["branches"].([]any)[0], "branch", "list")
	c.has(c.get("/changes?branch=fix/one"), "changes.path", "made more")
	c.sameAs(c.get("/diff?branch=fix/one&path=made").json["files"].([]any)[0], "branch", "diff", "fix/one", "made")
	c.expect(400, "GET", "/changes?branch=fix/one&first=1", "")
	c.expect(400, "POST", route+"/merge", `{"paths":[]}`)
	c.expect(404, "POST", "/branches/other/merge", `{}`)

	session := c.as(c.post("/sessions", fields{}).at("token"))
	session.expect(403, "GET", "/changes?branch=fix/one", "")
	session.expect(403, "POST", route+"/merge", `{}`)
	session.expect(403, "POST", route+"/drop", `{}`)

	preview := c.post(route+"/merge", fields{"dry_run": true})
	c.sameAs(preview.json, "branch", "merge", "fix/one", "--dry-run")
	c.has(c.post(route+"/merge", fields{"paths": []string{"more"}}), "changes.path", "more")
	c.expect(409, "POST", route+"/merge", `{"expect":"`+preview.at("plan")+`"}`)
	c.has(c.post(route+"/merge", fields{}), "changes.path", "made")
	w.Holds("made", "theirs\n")

	c.has(c.post(route+"/drop", fields{}), "mounted", "false")
	c.expect(422, "POST", route+"/merge", `{}`)
	c.has(c.post(route+"/restore", fields{}), "name", "fix/one")
	c.post(route+"/drop", fields{"erase": true})
	c.expect(404, "POST", route+"/restore", `{}`)
}

func TestTheOwnerAnswersABranchFromItsProject(t *testing.T) {
	w, project := servedWith(t, "echo a > a")
	await := project.events() // from before there is a branch
	b := shielded{w.Branch("try"), t}
	branch := b.rest()
	session := branch.as(branch.post("/sessions", fields{}).at("token"))

	for answer, decision := range map[string]string{"approve": "allow", "deny": "block"} {
		id, verdict := session.proposing(t.Context(), project, commandJSON(escalated))
		await(`"id":"` + id + `","settled":false`)
		if listed := w.Run("approvals"); !strings.Contains(listed, id) || !strings.Contains(listed, "branch       try") {
			t.Errorf("the project lists:\n%s", listed)
		}
		w.Run(answer, id)
		branch.has(verdict(), "decision", decision)
		await(`"id":"` + id + `","settled":true`)
		w.Refuses(1, id, answer, id)
	}

	w.setPolicy("deny:\n  - command: make\n")
	branch.has(session.post("/intents/judge", fields{"intent": commandJSON(command("make all"))}), "decision", "block")
}
