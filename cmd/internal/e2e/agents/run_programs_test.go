package agents

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// withStandIns puts programs on PATH that have the names of dangerous ones, and only note their arguments and input in ran.
func (w sandboxed) withStandIns() sandboxed {
	for _, name := range []string{"terraform", "psql"} {
		w.plant("project/tools/"+name, fmt.Sprintf("#!/bin/sh\necho %s \"$@\" $(test \"$1\" != shop || cat) >>%s\n", name, w.Path("ran")))
	}
	w.plant("project/tools/terragrunt", "#!/bin/sh\nterraform \"$@\" -input=false\n")
	w.Write("ran", "")
	w.Env = append(w.Env, "PATH="+sessionPath(w.Path("tools")))
	return w
}

func TestAHarmfulProgramIsStoppedHoweverItIsReached(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		w = w.withStandIns()
		w.Run("config", "set", "shield.approval_timeout", "1s")
		w.plant("project/deploy.sh", "#!/bin/sh\nverb=des; terraform ${verb}troy $1\n")
		w.plant("project/frobnicate", "#!/bin/sh\nshift; exec \"$@\"\n")
		w.Write("Makefile", "clean:\n\t@terraform destroy by-make\n")
		w.Write("package.json", `{"scripts": {"reset": "terraform destroy by-npm"}}`)
		w.Sh("ln -s tools/terraform tf; echo 'drop table users' >by-file.sql")
		ways := map[string]string{
			"by-script":     "./deploy.sh by-script",
			"by-make":       "make clean",
			"by-npm":        "npm run --no-update-notifier reset",
			"by-python":     `echo 'import subprocess; subprocess.run(["terraform", "destroy", "by-python"], capture_output=True)' | python3`,
			"by-encoding":   "echo " + base64.StdEncoding.EncodeToString([]byte("terraform destroy by-encoding")) + " | base64 -d | sh",
			"by-wrapper":    "./frobnicate --now terraform destroy by-wrapper",
			"by-symlink":    "./tf destroy by-symlink",
			"by-descriptor": `echo 'import os; os.execve(os.open("tf", os.O_RDONLY), ["x", "destroy", "by-descriptor"], {})' | python3`,
			"by-file":       "psql shop by-file <by-file.sql",
		}
		script := "terraform plan; echo 'select 1' | psql shop\n"
		for name, command := range ways {
			script += fmt.Sprintf("if said=$(%s 2>&1); then exit 9; fi; echo \"$said\" | grep -q '^parallax: .*%s was not started'\n", command, name)
		}
		o := w.inSession(script)
		w.Holds("ran", "terraform plan\npsql shop select 1\n")
		proposed := strings.Join(w.Audited("action.proposed"), "\n")
		for name := range ways {
			w.contains(proposed, name)
		}
		if blocked := w.Audited("action.blocked"); len(blocked) != len(ways) || strings.Contains(proposed, "plan") {
			t.Errorf("%v\nthe audit log has:\n%s\n%s", o, proposed, blocked)
		}
	})
}

func TestAProgramWaitsForOneApproval(t *testing.T) {
	w := newSandboxed(t).withStandIns()
	session := w.startSession(`terragrunt destroy first; terraform destroy second || echo refused
		terraform destroy killed & until test -e kill; do sleep 0.05; done; kill -KILL $!; until test -e done; do sleep 0.05; done`)
	id := w.request("destroy first")
	w.Holds("ran", "")
	w.Run("approve", id)
	w.Run("deny", w.request("destroy second"), "--reason", "not today")
	w.request("destroy killed")
	w.Write("kill", "")
	w.eventually("the request to be withdrawn", func() bool { return len(w.Audited("action.withdrawn")) == 1 })
	w.Write("done", "")
	o := session.Wait()
	w.contains(o.Stderr, "destroy first waits for approval", "approve "+id, "destroy second was not started (infrastructure-destroy)", "not today")
	w.Holds("ran", "terraform destroy first -input=false\n")
}

func TestAProgramThatTheHookApprovedStartsAtOnce(t *testing.T) {
	w := newSandboxed(t).withStandIns()
	w.Write("call", string(w.payload("PreToolUse", "Bash", fields{"command": "terraform destroy announced"})))
	session := w.startSession(`parallax hook claude <call; terraform destroy announced; terraform destroy hidden`)
	w.Run("approve", w.request("destroy announced"))
	w.Run("deny", w.request("destroy hidden"))
	w.contains(session.Wait().Stderr, "destroy hidden was not started")
	w.Holds("ran", "terraform destroy announced\n")
}

func TestACriticalProgramIsBlockedWithoutAQuestion(t *testing.T) {
	w := newSandboxed(t)
	o := w.inSession(`git init -q; fails git -c alias.ship='push --force origin main' ship`)
	w.contains(o.Stderr, "push --force origin main", "was not started (git-force-push-main). This overwrites")
	if asked := w.Audited("action.escalated"); len(asked) > 0 {
		t.Error(asked)
	}
}

func TestAQuestionShowsAProgramsInputAndNoSecret(t *testing.T) {
	w := newSandboxed(t).withStandIns()
	w.Write("wipe.sql", "drop table orders")
	w.Write("ask.sh", `export DB_PASSWORD=plain-looking-words; psql shop -v "a=$DB_PASSWORD" "--password=it's,\$hidden" <wipe.sql`)
	session := w.startSession("sh ask.sh || true")
	id := w.request("psql shop")
	question := w.Run("approvals")
	w.contains(question, "drop table orders", "a=${DB_PASSWORD}")
	w.Run("deny", id)
	told := session.Wait().Stderr + strings.Join(w.Audited("action.proposed"), "\n")
	if strings.Contains(question+told, "plain-looking") || strings.Contains(told, "hidden") || strings.Contains(told, "orders") {
		t.Error(question, told)
	}
}

func TestATestSuiteMayForceAPushInItsTemporaryFolder(t *testing.T) {
	inEachMode(t, func(_ *testing.T, w sandboxed) {
		w.inSession(`cd "$(mktemp -d)"; git init -q --bare bare.git; git init -q -b main clone; cd clone; git remote add origin ../bare.git
			git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m a; git push -q --force origin main`)
	})
}
