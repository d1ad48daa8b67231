//go:build tools

package agents

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// folderOf returns what a session needs on its PATH to run an installed program.
func folderOf(t *testing.T, program string) []string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatal(err)
	}
	folder := filepath.Dir(path)
	if filepath.Base(folder) == ".bin" { // which has only links into the packages beside it
		return []string{folder, filepath.Dir(folder)}
	}
	return []string{folder}
}

const (
	nodeProject  = `echo '{"name":"app"}' >package.json` + "\n"
	pipInstall   = `pip install --disable-pip-version-check --no-compile --target lib dep; python3 lib/dep.py`
	mavenProject = `echo '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
		<parent><groupId>test</groupId><artifactId>dep</artifactId><version>1</version></parent></project>' >pom.xml
		mvn -B validate; cat ~/.m2/repository/test/dep/1/dep-1.pom`
	mavenSettings = `<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>{url}/maven</url></mirror></mirrors>
		<servers><server><id>corp</id><username>user</username><password>§</password></server></servers></settings>`
)

// Scenarios 42 and 43.
func TestToolsUseThePrivateRegistry(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		name, program string
		install
	}{
		{"pip", "pip", install{files: files{"xdg/pip/pip.conf": "[global]\nindex-url = {login}/pypi/simple\n"}, script: pipInstall}},
		{"pip by a variable", "pip", install{env: []string{"PIP_INDEX_URL={login}/pypi/simple"}, plain: true, script: pipInstall}},
		{"uv", "uv", install{
			files: files{"xdg/uv/uv.toml": "[[index]]\nname = 'corp'\nurl = '{url}/pypi/simple'\ndefault = true\n"},
			env:   []string{"UV_INDEX_CORP_USERNAME=user", "UV_INDEX_CORP_PASSWORD=§"}, script: "uv init -q --bare --name app; uv add dep; .venv/bin/python -m dep",
		}},
		{"pnpm", "pnpm", install{
			files:  files{"home/.npmrc": npmrc, "xdg/pnpm/config.yaml": "saveExact: true\nupdateNotifier: false\n", "xdg/pnpm/rc": "save-exact=true\n"},
			script: nodeProject + `pnpm add dep; grep -q '"1.0.0"' package.json; node -r dep -e 0`,
		}},
		{"pnpm by the project's settings", "pnpm", install{
			files: files{
				"home/.npmrc": "//{host}/npm/:_authToken=${NPM_TOKEN}\n", "home/src/app/.npmrc": "registry={url}/npm/\n//{host}/npm/:_authToken=${NPM_TOKEN}\n",
				"xdg/pnpm/config.yaml": "updateNotifier: false\n",
			},
			env:    []string{"NPM_TOKEN=§"},
			script: nodeProject + `pnpm add dep; node -r dep -e 0`,
		}},
		{"yarn", "yarn", install{
			files:  files{"home/.npmrc": npmrc, "home/.yarnrc": "registry \"{url}/npm/\"\ndisable-self-update-check true\n"},
			script: nodeProject + "yarn add dep; node -r dep -e 0",
		}},
		{"Maven", "mvn", install{files: files{"home/.m2/settings.xml": mavenSettings}, script: mavenProject}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.path = folderOf(t, c.program)
			c.works(t)
		})
	}
}
