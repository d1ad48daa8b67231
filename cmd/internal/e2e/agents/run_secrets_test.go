package agents

import (
	"strings"
	"testing"
)

func TestASessionReadsOnlyWhatToolsNeedOfTheirFolders(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		for name := range strings.FieldsSeq(`home/.npm/_logs/debug.log home/.cargo/credentials.bak home/.cargo/git/db/dep/FETCH_HEAD
			home/.cargo/registry/index/corp/.git/FETCH_HEAD home/.cache/uv/git-v0/db/dep/.git/logs/HEAD home/.nvm/.git/config home/.volta/log/error
			home/go/pkg/mod/cache/vcs/dep/config home/.local/pipx/logs/install xdg/git/work-login xdg/mise/age.txt`) {
			w.plant(name, registryToken)
		}
		for name := range strings.FieldsSeq(`home/.npm/_cacache/content-v2/a home/.cargo/env home/.cargo/git/db/dep/HEAD home/.cargo/registry/cache/corp/a.crate
			home/.cargo/registry/index/corp/.git/HEAD home/.cache/uv/git-v0/db/dep/.git/HEAD home/.nvm/nvm.sh xdg/git/ignore xdg/git/start/description`) {
			w.plant(name, "needed")
		}
		w.plant("xdg/git/config", "[init]\ntemplateDir = "+w.Outside("xdg/git/start"))
		w.Env = append(w.Env, "XDG_CACHE_HOME=")
		o := w.inSession(`git init -q; cat .git/description; cd
			cat .npm/_cacache/content-v2/a .cargo/env .cargo/git/db/dep/HEAD .cargo/registry/cache/corp/a.crate .nvm/nvm.sh .config/git/ignore
			fails grep -Rs ` + registryToken + ` .
			for file in ` + strings.Join(strings.Fields(w.ShIn(w.Scratch, `grep -rl `+registryToken+` "$PWD/home" "$PWD/xdg"`)), " ") + `; do fails cat $file; done`)
		if o.Stdout != strings.Repeat("needed", 7) {
			t.Error(o)
		}
	})
}

func TestEachInstallationHasItsSettingsWithoutSecrets(t *testing.T) {
	inEachMode(t, func(t *testing.T, w sandboxed) {
		w.online()
		node := w.plant("home/.nvm/versions/node/v18/etc/npmrc", "registry="+registryURL+"/npm/\n//"+registryHost+"/npm/:_authToken="+registryToken+"\n")
		conda := w.plant("conda/envs/work/.condarc", "channel_alias: https://user:"+registryToken+"@conda.test/\n")
		script := w.plant("conda/envs/work/etc/conda/activate.d/vars.sh", "export GREETING=hello SOME_TOKEN="+registryToken+"\n")
		w.Env = append(w.Env, "CONDA_PREFIX="+w.Outside("conda"))
		o := w.inSession("cat " + node + " ~/.nvm/versions/node/v18/etc/npmrc " + conda + "; . " + script + `; echo $GREETING ${SOME_TOKEN-none}
			curl -fsS -o /dev/null ` + registryURL + "/npm/dep; fails tee -a " + node + " </dev/null")
		if o.Stdout != strings.Repeat("registry="+registryURL+"/npm/\n", 2)+"channel_alias: https://conda.test/\nhello none\n" {
			t.Error(o)
		}
		w.contains(w.inSession("cat "+conda, "--read", conda).Stdout, registryToken)
	})
}
