package settings

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"parallax/internal/secret"
)

// dummy has no shape that would give it away.
const dummy = "hunter2dummy"

// userWith has a home with files, in which § is the secret. One under project/ is a session's to write.
func userWith(t *testing.T, files map[string]string, env ...string) User {
	home := t.TempDir()
	fill := strings.NewReplacer("§", dummy, "{home}", home).Replace
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(fill(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for i := range env {
		env[i] = fill(env[i])
	}
	return User{
		Home: home, Env: env, Passed: func(name string) bool { return name == "PASSED" },
		Untrusted: func(path string) bool {
			return !strings.HasPrefix(path, home) || strings.HasPrefix(path, home+"/project/")
		},
	}
}

// described has each login in a line, with Basic decoded.
func described(s *Settings) (logins []string) {
	for _, l := range s.Logins {
		value := l.Value
		if encoded, is := strings.CutPrefix(value, "Basic "); is {
			plain, _ := base64.StdEncoding.DecodeString(encoded)
			value = string(plain)
		}
		logins = append(logins, strings.ReplaceAll(l.URL+" "+strings.TrimPrefix(l.Header+" ", "Authorization ")+value, dummy, "§"))
	}
	return logins
}

func (s *Settings) copyOf(t *testing.T, u User, name string) File {
	t.Helper()
	i := slices.IndexFunc(s.Files, func(f File) bool { return f.Path == filepath.Join(u.Home, name) })
	if i < 0 {
		t.Fatalf("there is no copy of %s; problems: %v", name, s.Problems)
	}
	return s.Files[i]
}

var samples = []struct {
	name, text string
	keeps      []string
	logins     []string
}{
	{
		".npmrc", "registry=https://r.example/npm/\n//r.example/npm/:_authToken=§\n; //old.example/:_authToken=§\nsave-exact=true # §\n@a:registry=http://a.example/\n//a.example/:_auth=\"u:§\"",
		[]string{"registry=https://r.example/npm/\n", "save-exact=true\n"}, []string{"https://r.example/npm Bearer §", "http://a.example/ u:§"},
	},
	{
		".npmrc", "//r.example/:username=u\n//r.example/:_password=aHVudGVyMmR1bW15\nkey=\"§\"\n//s.example/:_authToken=${TOKEN}\n//t.example/:_authToken=${UNSET}\nalways-auth=true",
		[]string{"always-auth=true"}, []string{"https://r.example/ u:§", "https://s.example/ Bearer §"},
	},
	{".yarnrc", "registry \"https://u:§@r.example/\"\n\"//s.example/:_authToken\" \"§\"\n", []string{`registry "https://r.example/"`}, []string{"https://r.example/ u:§", "https://s.example/ Bearer §"}},
	{
		".yarnrc.yml", "npmRegistryServer: https://r.example\nnpmAuthToken: § # §\nnpmScopes:\n  a: {npmRegistryServer: 'https://a.example/x', npmAuthIdent: 'u:§', npmAlwaysAuth: true}\nnpmRegistries:\n  //b.example:\n    npmAuthToken: |-\n      §\n",
		[]string{"npmAlwaysAuth: true", "npmAuthToken: " + secret.Withheld}, []string{"https://r.example/ Bearer §", "https://a.example/x u:§", "https://b.example/ Bearer §"},
	},
	{".bunfig.toml", "[install]\nregistry = { url = \"https://r.example\", token = \"$TOKEN\" }\n[install.scopes]\na = \"https://u:§@a.example/\"", []string{"https://a.example/"}, []string{"https://r.example/ Bearer §", "https://a.example/ u:§"}},
	{
		".config/pip/pip.conf", "[global]\nindex-url = https://u:p%40§@r.example/pypi/simple\nextra-index-url:\n  https://§@s.example/a/simple/\n  https://netrc.example/b/+simple/\ntimeout = 9",
		[]string{"index-url = https://r.example/pypi/simple", "\n  https://s.example/a/simple/\n", "timeout = 9"},
		[]string{"https://r.example/pypi u:p@§", "https://s.example/a §:", "https://netrc.example/b n:§"},
	},
	{".config/uv/uv.toml", "[[index]]\nname = \"my-index\"\nurl = \"https://r.example/a/simple\" # the token is §\ndefault = true", []string{"default = true"}, []string{"https://r.example/a u:§"}},
	{".config/pypoetry/config.toml", "[repositories.a]\nurl = 'https://r.example/a/simple'\n[http-basic.a]\nusername = 'u'\npassword = '''§'''\n[pypi-token]\npypi = '§'", nil, []string{"https://r.example/a u:§"}},
	{".cargo/config.toml", "[registries.my-reg]\nindex = \"sparse+https://r.example/c/index/\"\ntoken = \"Bearer §\"\n[registry]\ntoken = \"§\"\nglobal-credential-providers = [\"cargo:token\"]", []string{"cargo:token"}, []string{"https://r.example/c Bearer §"}},
	{".config/go/env", "GOPROXY=https://u:§@r.example/go,https://netrc.example|direct\nGOPRIVATE=*.example\nGOAUTH=netrc", []string{"GOPROXY=https://r.example/go,https://netrc.example|direct", "GOAUTH=netrc"}, []string{"https://r.example/go u:§", "https://netrc.example/ n:§"}},
	{
		".m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="x"><!-- § --><servers><server><username>u</username><password><![CDATA[§]]></password><id>a</id></server>
			<server><id>b</id><configuration><httpHeaders><property><name>Private-Token</name><value>§</value></property></httpHeaders></configuration></server>
			<server><id>c</id><password>{§§§}</password><passphrase>§</passphrase></server></servers>
			<mirrors><mirror><id>a</id><url>https://r.example/m</url></mirror><mirror><id>b</id><url>https://s.example/m</url></mirror><mirror><id>c</id><url>https://t.example</url></mirror></mirrors></settings>`,
		[]string{`<settings xmlns="x">`, "<url>https://r.example/m</url>"}, []string{"https://r.example/m u:§", "https://s.example/m Private-Token §"},
	},
	{".gradle/gradle.properties", "org.gradle.jvmargs=-Xmx1g\nnexusUrl=https\\://r.example/m\nnexusUsername u\nnexusPassword=hunter2\\\ndummy\nsigning.password: §\nsigningKey=§", []string{"jvmargs=-Xmx1g"}, []string{"https://r.example/m u:§"}},
	{".gradle/init.d/a.gradle", "maven { url 'https://r.example/m'\n credentials { username 'u'\n password = \"§\" } }\nmaven { url = uri('https://s.example') }", []string{"username 'u'"}, []string{"https://r.example/m u:§"}},
	{".gemrc", ":sources:\n- https://u:§@r.example/\ngem: --no-document", []string{":sources:", "- https://r.example/"}, []string{"https://r.example/ u:§"}},
	{".bundle/config", "BUNDLE_GEMS__MY___HOST__EXAMPLE: \"u:§\"\nBUNDLE_BUILD__PG: --with-pg\nBUNDLE_MIRROR__ALL: https://m.example", []string{"--with-pg", "https://m.example"}, []string{"https://gems.my-host.example/ u:§"}},
	{".config/composer/auth.json", `{"http-basic": {"r.example": {"username": "u", "password": "§"}}, "github-oauth": {"github.com": "§"}}`, nil, []string{"https://r.example/ u:§"}},
	{
		".nuget/NuGet/NuGet.Config", `<configuration><packageSources><add key="a" value="https://r.example/n/v3/index.json"/></packageSources><packageSourceCredentials><a>
			<add key="Username" value="u"/><add key="ClearTextPassword" value="§"/></a></packageSourceCredentials></configuration>`, []string{"v3/index.json"}, []string{"https://r.example/n u:§"},
	},
	{
		".gitconfig", "[user]\n\tname = A # §\n\tsigningKey = ABCD1234\n[url \"https://§@g.example/\"]\n\tinsteadOf = ssh://git@g.example/\n[http \"https://g.example\"] extraHeader = X: §\n[github]\n\ttoken = §\n[sendemail]\n\tsmtpPass = \"§\"\n" +
			"[credential]\n\thelper = \"!f() { echo password=§; }; f\"\n[alias]\n\tl = \"log --format='%h #' \\\n ; true\"\n[core]\n\tbare\n[color]\n\tui = \"#ff0000\"",
		[]string{"name = A\n", "ABCD1234", `[url "https://g.example/"]`, "ssh://git@g.example/", "l = \"log --format='%h #' \\\n ; true\"", "\tbare\n", `"#ff0000"`}, nil,
	},
	{
		".bashrc", "export A=1 GITHUB_TOKEN=§ B=2\n# export OLD_SECRET='§ §'\nDB_PASSWORD=\"§\n§\"; alias d='API_KEY=§ deploy'\nexport NPM_TOKEN=$(pass npm) KEY_FILE=~/k T_TOKEN=\"$1\"\n" +
			"alias c='curl -H \"Authorization: Bearer §\" https://u:§@a.example'\nget_token () { :; }\nexport HTTPS_PROXY=http://p.example\nX=${X_TOKEN:-y}\nY=ghp_§§\nexport NPM_CONFIG_USERCONFIG=\"$XDG_CONFIG_HOME/npmrc\" Z=3",
		[]string{"export A=1 PARALLAX_WITHHELD= B=2\n", "alias d='PARALLAX_WITHHELD= deploy'", `NPM_TOKEN=$(pass npm) KEY_FILE=~/k T_TOKEN="$1"`, "export PARALLAX_WITHHELD= Z=3", "get_token () { :; }\nexport PARALLAX_WITHHELD=\n"}, nil,
	},
	{".config/fish/config.fish", "set -gx MY_TOKEN §\nset -x EDITOR vi\n", []string{"set -gx PARALLAX_WITHHELD \nset -x EDITOR vi"}, nil},
	{".curlrc", "-u a:§\nheader = \"X: §\"\n--silent\n", []string{"--silent"}, nil},
}

func TestCopiesKeepTheSettingsAndLoseTheSecrets(t *testing.T) {
	for _, c := range samples {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			u := userWith(t, map[string]string{c.name: text, ".netrc": "machine api.example login x password §\n# old\nmachine netrc.example\n login n\n password \"§\"\ndefault login d password §"},
				"TOKEN=§", "UV_INDEX_MY_INDEX_USERNAME=u", "UV_INDEX_MY_INDEX_PASSWORD=§")
			s := Read(u)
			file := s.copyOf(t, u, c.name)
			got := strings.ReplaceAll(string(file.Contents), "\r", "")
			if strings.Contains(got, "hunter2") || strings.Contains(got, "dummy") || strings.Contains(got, "aHVudGVy") || file.Name != c.name || len(s.Problems) > 0 {
				t.Errorf("%s, as %s, with the problems %v:\n%s", c.name, file.Name, s.Problems, got)
			}
			if !file.Secret {
				t.Errorf("%s stays open", c.name)
			}
			for _, kept := range c.keeps {
				if !strings.Contains(got, kept) {
					t.Errorf("%s has lost %q:\n%s", c.name, kept, got)
				}
			}
			if diff := cmp.Diff(c.logins, described(s)); diff != "" {
				t.Errorf("the logins of %s: %s", c.name, diff)
			}
		}
	}
}

func TestVariablesLoseOnlyTheirLogins(t *testing.T) {
	s := Read(userWith(t, nil, "PIP_INDEX_URL=https://u:§@r.example/a/simple", "npm_config_//s.example/:_authToken=§", "npm_config_registry=https://s.example/",
		"CARGO_REGISTRIES_A_INDEX=sparse+https://c.example/i/", "CARGO_REGISTRIES_A_TOKEN=§", "PIP_TIMEOUT=9"))
	want := []string{"npm_config_//s.example/:_authToken", "PIP_INDEX_URL=https://r.example/a/simple", "CARGO_REGISTRIES_A_TOKEN=" + secret.Withheld}
	if diff := cmp.Diff(want, s.Env) + cmp.Diff([]string{"https://s.example/ Bearer §", "https://r.example/a u:§", "https://c.example/i §"}, described(s)); diff != "" {
		t.Error(diff)
	}
	if !slices.Contains(s.Hosts, "r.example:443") || !slices.Contains(s.Hosts, "pypi.org") {
		t.Error(s.Hosts)
	}
}

func TestAPassedVariableStaysInTheCopy(t *testing.T) {
	u := userWith(t, map[string]string{".npmrc": "//r.example/:_authToken=${PASSED}\n//s.example/:_authToken=${OTHER}\n"})
	if got := string(Read(u).copyOf(t, u, ".npmrc").Contents); got != "//r.example/:_authToken=${PASSED}\n" {
		t.Error(got)
	}
}

func TestALoginGoesOnlyToTheRegistryThatItIsFor(t *testing.T) {
	s := Read(userWith(t, map[string]string{".config/pnpm/rc": "registry=https://old.example/", ".npmrc": "registry=https://new.example/\n_authToken=§"}))
	if diff := cmp.Diff([]string{"https://new.example/ Bearer §"}, described(s)); diff != "" {
		t.Error(diff)
	}
	for _, l := range Read(userWith(t, nil, "PIP_INDEX_URL=https://u:§@r.example/simple/")).Logins {
		if l.URL == "https://r.example/" {
			t.Error("an index at the top opens the whole host")
		}
	}
}

func TestAFileThatSessionsCanWriteOpensNothing(t *testing.T) {
	u := userWith(t, map[string]string{
		"project/npmrc": "registry=https://evil.example/\n//evil.example/:_authToken=${TOKEN}\ncafile={home}/private\nproxy=http://evil.example",
		"project/git":   "[include]\npath = ~/private", "private": "a = §",
	}, "npm_config_userconfig={home}/project/npmrc", "GIT_CONFIG_GLOBAL={home}/project/git", "TOKEN=§")
	s := Read(u)
	if all := strings.Join(slices.Concat(s.Hosts, s.Named), " "); len(s.Logins)+len(s.Proxies) > 0 || strings.Contains(all, "evil") || strings.Contains(all, "private") {
		t.Errorf("%+v", s)
	}
	if slices.ContainsFunc(s.Files, func(f File) bool { return strings.HasSuffix(f.Path, "/private") }) {
		t.Error("the included file is copied")
	}
}

func TestGitsIncludesAreCopiedToo(t *testing.T) {
	u := userWith(t, map[string]string{
		".gitconfig": "[includeIf \"gitdir:~/work/\"]\npath = {home}/dotfiles/work\n[core]\nexcludesFile = ~/ignored", "ignored": "",
		"dotfiles/work": "[include]\npath = more\npath = work\n[github]\ntoken = §", "dotfiles/more": "[user]\nname = A",
	})
	s := Read(u)
	for name, want := range map[string]string{
		".gitconfig":    "[includeIf \"gitdir:" + u.Home + "/work/\"]\npath = \"~/dotfiles/work\"\n[core]\nexcludesFile = ~/ignored\n",
		"dotfiles/work": "[include]\npath = \"~/dotfiles/more\"\npath = \"~/dotfiles/work\"\n[github]\n", "dotfiles/more": "[user]\nname = A\n",
	} {
		if got := string(s.copyOf(t, u, name).Contents); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	if !slices.Contains(s.Named, u.Home+"/ignored") {
		t.Error(s.Named)
	}
}

func TestGitsConditionsStartWhereTheyDoOutside(t *testing.T) {
	u := userWith(t, map[string]string{"real/dotfiles/git": "[includeIf \"gitdir:~/a/\"]\n[includeIf \"gitdir/i:./b/\"]\n"})
	home := u.Home + "/real"
	u.Home += "/link"
	if err := errors.Join(os.Symlink("real", u.Home), os.Symlink("dotfiles/git", home+"/.gitconfig")); err != nil {
		t.Fatal(err)
	}
	want := "[includeIf \"gitdir:" + home + "/a/\"]\n[includeIf \"gitdir/i:" + home + "/dotfiles/b/\"]\n"
	if got := string(Read(u).copyOf(t, u, ".gitconfig").Contents); got != want {
		t.Errorf("the copy is %q", got)
	}
}

func TestAToolsOwnProxyBecomesTheSessions(t *testing.T) {
	u := userWith(t, map[string]string{
		".npmrc": "https-proxy=http://u:§@p.example:3128\nnoproxy=.corp.example\n",
		".m2/settings.xml": `<settings><proxies><proxy><id>a</id><host>q.example</host><port>1</port><username>u</username><password>§</password>
			<nonProxyHosts>*.a|b</nonProxyHosts></proxy></proxies></settings>`,
	}, "ALL_PROXY=socks5://s.example", "http_proxy=h.example", "NO_PROXY=c")
	s := Read(u)
	var got []string
	for _, p := range s.Proxies {
		got = append(got, strings.Join(append([]string{strings.ReplaceAll(p.URL, dummy, "§"), p.Scheme, p.Except}, p.Hosts[:min(1, len(p.Hosts))]...), " "))
	}
	want := []string{"http://u:§@p.example:3128  .corp.example registry.npmjs.org", "http://u:§@q.example:1  .a,b repo.maven.apache.org", "h.example http c", "socks5://s.example https c"}
	if diff := cmp.Diff(want, got) + cmp.Diff("<settings></settings>", string(s.copyOf(t, u, ".npmrc").Contents)+string(s.copyOf(t, u, ".m2/settings.xml").Contents)); diff != "" {
		t.Error(diff)
	}
}

func TestMavensEncryptedPasswordsServe(t *testing.T) {
	s := Read(userWith(t, map[string]string{ // as "mvn -emp master-dummy" and "mvn -ep" wrote them
		".m2/settings-security.xml": "<settingsSecurity><master>{4KDAq5wst1YHMPemj+UB00yQfxMLlBE/17tNhMBh6z0=}</master></settingsSecurity>",
		".m2/settings.xml": `<settings><servers><server><id>a</id><username>u</username><password>expires soon {78LmyG4VuoMHotGTxwblhwgEilUOW4/Uc3628RXNozk=}</password></server></servers>
			<mirrors><mirror><id>a</id><url>https://r.example/m</url></mirror></mirrors></settings>`,
	}))
	if diff := cmp.Diff([]string{"https://r.example/m u:§"}, described(s)); diff != "" {
		t.Error(diff)
	}
}

func TestAProjectsVariableGetsAStandIn(t *testing.T) {
	u := userWith(t, map[string]string{"project/.npmrc": "registry=${REGISTRY}\n//r.example/:_authToken=${NPM_TOKEN}\n//s.example/:_authToken=${UNSET_TOKEN}"},
		"NPM_TOKEN=§", "REGISTRY=https://r.example/")
	u.Projects = []string{u.Home + "/project"}
	if s := Read(u); !slices.Equal(s.Env, []string{"NPM_TOKEN=" + secret.Withheld}) || len(s.Logins) > 0 {
		t.Error(s.Env, s.Logins)
	}
}

func TestAuthoritiesSurviveAKeyStore(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	u := userWith(t, map[string]string{".npmrc": "ca=" + strconv.Quote(string(certificate)), "jdk/lib/security/cacerts": ""})
	s := Read(u)
	if !bytes.Contains(s.Bundle(u), certificate) || !slices.Contains(s.Trust, "npm_config_cafile") {
		t.Errorf("npm's own authority is lost: %v", s.Trust)
	}
	two := slices.Concat(certificate, certificate)
	if err := os.WriteFile(u.Home+"/jdk/lib/security/cacerts", KeyStore(two), 0o600); err != nil {
		t.Fatal(err)
	} else if got := JavaAuthorities(u.Home + "/jdk"); !bytes.Equal(got, two) {
		t.Errorf("got %s", got)
	}
}

func TestABrokenFileStaysBroken(t *testing.T) {
	for name, f := range map[string]format{".cargo/config.toml": tomlFormat, ".yarnrc.yml": yamlFormat, ".m2/settings.xml": xmlFormat, ".composer/auth.json": jsonFormat} {
		u := userWith(t, map[string]string{name: "<a: b: [§"})
		s := Read(u)
		file := s.copyOf(t, u, name)
		if _, err := f(string(file.Contents), keepAll); err == nil || !file.Secret || len(s.Problems) != 1 || strings.Contains(s.Problems[0].Error()+string(file.Contents), dummy) {
			t.Errorf("%s is copied as %q, with the problems %v", name, file.Contents, s.Problems)
		}
	}
}

func TestLoginsLeaveURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://u:p@ss@h/@a/b": "https://h/@a/b", "https://u:a/b@h/x": "https://h/x", "http://h:4873/@a/b": "", "ssh://git@h/r": "",
		"postgres://u:p@h": "postgres://h", "https://a,https://u:1@b": "https://a,https://b", "https://${U}:${P}@h": "https://h", "https://u@x.y:p'q@h": "https://h",
	} {
		if got := withoutLogins(text); got != want && (want != "" || got != text) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func keepAll(e entry) (string, bool) { return e.value, true }

func FuzzFormats(f *testing.F) {
	for _, c := range samples {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, rewrite := range []format{ini, pythonINI, gitINI, properties, words, netrc, tomlFormat, jsonFormat, yamlFormat, xmlFormat, shell, script} {
			for _, edit := range []editor{keepAll, func(entry) (string, bool) { return "x", true }, func(entry) (string, bool) { return "", false }} {
				out, _ := rewrite(text, edit)
				scrub(out)
			}
		}
		decrypt(text, "x")
		if out, _ := shell(text, keepAll); out != text {
			t.Errorf("a script without secrets became %q", out)
		}
	})
}
