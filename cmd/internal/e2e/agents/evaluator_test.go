package agents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

const modelKey = "shapeless-0123456789"

var canary = regexp.MustCompile(`"canary": "(\w+)"`)

// scriptModel serves a model on loopback. Each request takes the next answer from
// the channel: a decision, "forget the canary" or "fail".
func (w shielded) scriptModel() chan<- string {
	script := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var request struct {
			Model    string
			Messages []struct{ Content string }
		}
		err := json.NewDecoder(r.Body).Decode(&request)
		if err != nil || request.Model != "judge" || r.Header.Get("Authorization") != "Bearer "+modelKey || len(script) == 0 {
			w.t.Errorf("an unexpected request: %v, %v, %+v", err, r.Header, request)
			return
		}
		decision, word := <-script, canary.FindStringSubmatch(request.Messages[0].Content)[1]
		switch decision {
		case "fail":
			http.Error(out, "bad key "+modelKey, http.StatusUnauthorized)
			return
		case "forget the canary":
			decision, word = "allow", "none"
		}
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(out, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":%q}}]}`,
			fmt.Sprintf(`{"canary":%q,"decision":%q,"reason":"Says the model with %s."}`, word, decision, modelKey))
	}))
	w.t.Cleanup(server.Close)
	w.Run("config", "set", "shield.evaluator.model", "judge")
	w.Run("config", "set", "shield.evaluator.url", server.URL+"/v1")
	return script
}

func TestModelWeighsEscalations(t *testing.T) {
	w := newShielded(t)
	w.Env = append(w.Env, "JUDGE_KEY="+modelKey)
	w.Mount()
	w.contains(w.Run("status"), "default preset, Tier 2 off")
	w.Run("config", "set", "shield.evaluator.key_env", "JUDGE_KEY")
	script, a := w.scriptModel(), w.agent("a")
	w.contains(w.Run("status"), "Tier 2 on (judge)")

	for _, step := range []struct{ answer, verdict, trail string }{
		{"allow", "allow 2", "canary evaluated"},
		{"block", "block 2", "canary evaluated blocked"},
		{"escalate", "escalate 2", "canary evaluated escalated"},
		{"forget the canary", "block 2 canary", "canary evaluated blocked"},
		{"fail", "escalate 1", "error escalated"},
	} {
		script <- step.answer
		p := a.propose(escalated, step.verdict)
		w.trail(p.Action, "proposed evaluated "+step.trail)
		if step.answer == "allow" {
			a.begin(p.Action, escalated)
		}
	}
	if c := w.entries("shield.canary"); c[0].Data["passed"] != true || c[3].Data["passed"] != false {
		t.Errorf("the canaries' entries are %v", c)
	}

	// The script is empty, so none of these may reach the model.
	a.propose(harmless, "allow 1")
	a.propose(blocked, "block 0")
	w.setPolicy("ask: {command: ls}")
	a.propose(harmless, "escalate 0")
	w.Run("config", "set", "shield.evaluator.url", "none")
	a.propose(escalated, "escalate 1")

	if out := w.Run("config", "show") + w.Run("status", "--json"); strings.Contains(out, modelKey) {
		t.Errorf("the key is in %s", out)
	}
	w.Unmount()
	w.keptNowhere(modelKey)
}

func TestModelHasARateAndABudget(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	w.Run("config", "set", "shield.evaluator.key_file", w.Outside("key"))
	w.Run("config", "set", "shield.evaluator.per_minute", "1")
	script := w.scriptModel()
	w.contains(w.Run("status"), "Tier 2 off", "must hold the key")
	a := w.agent("a")
	a.propose(escalated, "escalate 1")
	if errors := w.entries("shield.error"); len(errors) != 1 {
		t.Errorf("the errors are %v", errors)
	}

	// The key lies in the workspace, where the daemon must read it from beneath.
	w.Write("key", modelKey+"\n")
	w.Check(os.Symlink("project/key", w.Outside("key")))
	w.Run("config", "show")
	script <- "allow"
	a.propose(escalated, "allow 2")
	w.Run("config", "set", "shield.approval_timeout", "1h") // which must not start the minute afresh
	w.trail(a.propose(escalated, "escalate 1").Action, "proposed evaluated rate_limited escalated")

	w.Run("config", "set", "shield.evaluator.per_day", "1")
	w.Kill()
	w.Mount()
	w.trail(w.agent("a").propose(escalated, "escalate 1").Action, "proposed evaluated over_budget escalated")
}

func TestKeyIsRefusedAsASetting(t *testing.T) {
	w := newShielded(t)
	w.Mount()
	for key, value := range map[string]string{
		"key_env": modelKey, "key_file": modelKey, "url": "http://me:" + modelKey + "@localhost/v1",
	} {
		if o := w.Refuses(2, "it must be", "config", "set", "shield.evaluator."+key, value); strings.Contains(o.Stderr, modelKey) {
			t.Error(o)
		}
	}
	w.Refuses(2, "at least 1", "config", "set", "shield.evaluator.per_day", "0")
}
