package shield

import "testing"

func TestCommandRulesSeePastOptions(t *testing.T) {
	s := newShield(t, "deny:\n- command: [npm publish, kubectl delete, gh pr merge]\nallow:\n- command: cargo test", Options{})
	expect(t, s, "block", "npm --silent publish", "npm -w a -w b --silent publish", "kubectl -n a delete pod x", "gh pr -R a/b merge 1")
	expect(t, s, "allow", "npm --silent run publish", "npm --workspace=a run publish")
	// An option's value that looks like the allowed subcommand lifts nothing.
	expect(t, s, "escalate publish-package", "cargo --config test publish")
}

func TestHostRulesSeeHostsInOptions(t *testing.T) {
	s := newShield(t, "deny:\n- host: x.example", Options{})
	expect(t, s, "block", "psql -h x.example", "mysqldump --host=x.example shop", "redis-cli -hx.example", "PGHOST=x.example psql",
		`psql "host=x.example dbname=a"`, "npm i --registry=https://x.example", "npx --registry https://x.example tsc")
	expect(t, s, "allow", "psql -h localhost", "psql -h /tmp", "ls -h x.example")
}
