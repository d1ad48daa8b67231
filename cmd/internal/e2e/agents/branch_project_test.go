//go:build tools

package agents

import (
	"fmt"
	"testing"

	"parallax/cmd/internal/e2e/harness"
)

// nodeShop is a project with a dependency, a build and a test.
const nodeShop = `mkdir -p ../package src test
	echo '{"name": "money", "version": "1.0.0"}' >../package/package.json
	echo 'module.exports = n => "$" + n' >../package/index.js; tar czf money.tgz -C .. package
	echo '{"name": "shop", "scripts": {"build": "node build.js", "test": "node test/all.js"}}' >package.json
	echo 'const fs = require("fs"); fs.mkdirSync("dist", {recursive: true}); fs.cpSync("src", "dist", {recursive: true})' >build.js
	for part in cart tax; do echo 'module.exports = 1' >src/$part.js; done
	echo 'console.log(require("money")(require("../dist/cart") + require("../dist/tax")))' >test/all.js
	printf 'node_modules\ndist\n' >.gitignore; echo shop >README
	npm install --silent ./money.tgz; npm run -s build; git init -q; git add .; git commit -qm first`

func TestThreeAgentsBuildOneProjectAtOnce(t *testing.T) {
	withBranches(t, "export npm_config_offline=true npm_config_audit=false; "+nodeShop, func(t *testing.T, w branched) {
		w.Env = append(w.Env, "npm_config_update_notifier=false")
		work := []struct {
			branch, part string
			value        int
			total        string
		}{{"a", "cart", 10, "$11\n"}, {"b", "tax", 200, "$201\n"}, {"c", "cart", 3000, "$3001\n"}}
		var sessions []*harness.Process
		for _, a := range work {
			sessions = append(sessions, w.startSession(fmt.Sprintf(`echo 'module.exports = %d' >src/%s.js; npm run -s build
				until test -e %s; do sleep 0.05; done; npm test -s; grep -qx shop README`, a.value, a.part, w.Outside("plain/go")),
				"--branch", a.branch, "--read", w.Plain))
		}
		for _, a := range work {
			w.eventually("branch "+a.branch, func() bool { return w.Try("branch", "path", a.branch).Code == 0 })
		}
		w.equal(w.Sh("echo the owner was here >README; npm test -s; touch ../plain/go"), "$2\n")
		for i, a := range work {
			w.equal(w.succeeds(sessions[i]).Stdout, a.total)
		}

		w.Run("branch", "merge", "a")
		w.Run("branch", "merge", "b")
		w.equal(w.Sh("npm run -s build; npm test -s; cat README"), "$210\nthe owner was here\n")
		before := w.Manifest()
		if o := w.Try("branch", "merge", "c"); o.Code != 3 {
			t.Fatal(o)
		}
		w.Expect("after the conflict", before)

		w.inSession(`echo 'module.exports = 10' >src/cart.js; echo 'module.exports = 3000' >src/bulk.js`, "--branch", "c")
		w.Run("branch", "merge", "c")
		w.equal(w.Sh("npm run -s build; npm test -s; ls src"), "$210\nbulk.js\ncart.js\ntax.js\n")
	})
}
