package settings

import (
	"slices"
	"strings"
)

// A tool says where a program keeps its settings, and what their keys mean. A secret is
// known by its name or its shape, so a tool that needs no login lists only its files.
type tool struct {
	files []place
	// perPrefix are those that each of its installations has, and above those that it looks for in
	// each folder above a project. Both are relative, and are read by their real paths.
	perPrefix, above []place
	// variables are the beginnings of the names of those that it reads. The key of one is $NAME.
	variables string
	// keys has a pattern for each role, which must match a whole key in any letter case.
	// Its group is the name under which a registry and its login meet.
	keys map[role]string
	// address makes a URL of such a name, if it is no mere label.
	address func(name string) string
	// hosts are its default registries.
	hosts string
	// trust is the variable that overrides the certificates that its settings name.
	trust string

	omits bool // it does better without a secret than with a false one
	maven bool // it may have encrypted passwords, and must be told to use a proxy
	netrc bool // it looks for logins in ~/.netrc
	index bool // a registry's URL names its index, and the packages lie beside that
}

// A place is where a file of settings may be. A variable in front stands for a folder or a whole path.
type place struct {
	path   string
	format format
	// instead is for a file of the system: the variable or the Java option that has the tool read a copy. In it,
	// {} is the copy, and {N} the Nth folder above. Without it, the copy is to be read by the real path.
	instead string
	system  bool
}

// A role is what an entry means. It has the first whose pattern matches.
type role int

const (
	harmless  role = iota // whatever its name suggests
	omitted               // it would lead the tool past the session's proxy
	proxyURL              // of the user's own proxy
	proxyPart             // its group is host, port, user, password or active
	noProxy               // the hosts that are reached without it
	registry              // one or more URLs
	alias                 // another name of that registry
	user
	password
	base64Password
	bearer       // a token
	rawToken     // the whole of the header Authorization
	basic        // USER:PASSWORD, or that in base64
	pair         // USER:PASSWORD, or a token in the user's place
	headerName   // of a header that carries the login
	headerValue  // and its value
	otherSecret  // that its name does not give away
	authority    // a file of certificates
	unverified   // false if certificates are not checked
	insecureHost // hosts whose certificates are not checked
	namedFile    // a file that the tool reads
	namedFolder  // or a folder
	included     // more settings
	plain        // none of these
)

// folders are the usual places of those that a variable can move.
var folders = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "CARGO_HOME": ".cargo", "GRADLE_USER_HOME": ".gradle",
}

func at(f format, paths string) (places []place) {
	for path := range strings.FieldsSeq(paths) {
		places = append(places, place{path: path, format: f})
	}
	return places
}

func system(f format, instead, paths string) []place {
	places := at(f, paths)
	for i := range places {
		places[i].instead, places[i].system = instead, true
	}
	return places
}

const (
	npmHosts    = "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io"
	pythonHosts = "pypi.org files.pythonhosted.org"
	mavenHosts  = "repo.maven.apache.org repo1.maven.org maven.google.com dl.google.com"
	npmVariable = `(?:\$(?:p?npm_config|yarn)_)?`
)

// tools lists the files of each in rising order of precedence. $PREFIX is the folder above node's.
func tools() []tool {
	return []tool{
		{ // npm, pnpm and yarn 1
			files: slices.Concat(
				system(ini, "npm_config_globalconfig={}", "/etc/npmrc /usr/local/etc/npmrc"), system(ini, "", "$PREFIX/etc/npmrc"),
				at(ini, `$npm_config_globalconfig $NPM_CONFIG_GLOBALCONFIG $XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/pnpm/auth.ini
					~/.npmrc $npm_config_userconfig $NPM_CONFIG_USERCONFIG`),
				at(yamlFormat, "$XDG_CONFIG_HOME/pnpm/config.yaml"), at(words, "~/.yarnrc")),
			perPrefix: at(ini, "etc/npmrc"), above: slices.Concat(at(ini, ".npmrc"), at(words, ".yarnrc")),
			variables: "npm_config_ pnpm_config_ yarn_registry corepack_npm_registry", hosts: npmHosts, trust: "npm_config_cafile", omits: true, address: npmAddress,
			keys: map[role]string{
				registry: npmVariable + `(?:(@.*):)?registry|(\$corepack)_npm_registry|registries (.*)`, bearer: npmVariable + `(?:(.*):)?_authToken`,
				basic: npmVariable + `(?:(.*):)?_auth`, user: npmVariable + `(?:(.*):)?username`, base64Password: npmVariable + `(?:(.*):)?_password`,
				otherSecret: `(?:.*:)?key|otp`, proxyURL: npmVariable + `(?:https?[-_]?)?proxy`, noProxy: npmVariable + `no[-_]?proxy`,
				authority: npmVariable + `ca(?:file|\[\])?`, unverified: npmVariable + `strict[-_]?ssl`,
			},
		},
		{ // yarn 2 and later
			files: at(yamlFormat, "~/.yarnrc.yml"), above: at(yamlFormat, ".yarnrc.yml"), variables: "yarn_npm_", hosts: npmHosts, trust: "YARN_HTTPS_CA_FILE_PATH", address: npmAddress,
			keys: map[role]string{
				registry: `(?:npmScopes (\S+) |\$yarn_)?npm_?Registry_?Server`, bearer: `(?:npm(?:Scopes|Registries) (\S+) |\$yarn_)?npm_?Auth_?Token`,
				basic: `(?:npm(?:Scopes|Registries) (\S+) |\$yarn_)?npm_?Auth_?Ident`, proxyURL: `https?Proxy`,
				authority: `(?:httpsC|c)aFilePath`, unverified: `enableStrictSsl`,
			},
		},
		{ // bun
			files: at(tomlFormat, "~/.bunfig.toml $XDG_CONFIG_HOME/.bunfig.toml"), variables: "bun_config_", hosts: npmHosts,
			keys: map[role]string{
				registry: `install (?:registry|scopes (\S+))(?: url)?|\$bun_config_registry`, bearer: `install (?:registry|scopes (\S+)) token|\$bun_config_token`,
				user: `install (?:registry|scopes (\S+)) username`, password: `install (?:registry|scopes (\S+)) password`, authority: `install cafile`,
			},
		},
		{ // pip
			files: slices.Concat(
				system(pythonINI, "XDG_CONFIG_DIRS={2}", "/etc/xdg/pip/pip.conf /etc/pip.conf"),
				at(pythonINI, "~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $PIP_CONFIG_FILE")),
			perPrefix: at(pythonINI, "pip.conf"), variables: "pip_", hosts: pythonHosts, trust: "PIP_CERT", netrc: true, index: true,
			keys: map[role]string{
				registry: `((?:\S+ |\$pip_)(?:(?:extra[-_])?index[-_]url|find[-_]links))`, proxyURL: `(?:\S+ |\$pip_)proxy`,
				authority: `(?:\S+ |\$pip_)cert`, insecureHost: `(?:\S+ |\$pip_)trusted[-_]host`,
			},
		},
		{ // uv
			files: slices.Concat(
				system(tomlFormat, "XDG_CONFIG_DIRS={2}", "/etc/uv/uv.toml /etc/xdg/uv/uv.toml"), at(tomlFormat, "$XDG_CONFIG_HOME/uv/uv.toml $UV_CONFIG_FILE")),
			variables: "uv_", hosts: pythonHosts, netrc: true, index: true,
			keys: map[role]string{
				registry: `index (\S+) url|((?:pip )?(?:(?:extra-)?index-url|find-links).*|\$uv_(?:(?:default_)?index|(?:extra_)?index_url|find_links))`,
				alias:    `index (\S+) name`, user: `\$uv_index_(.+)_username`, password: `\$uv_index_(.+)_password`, insecureHost: `allow-insecure-host \d+|\$uv_insecure_host`,
			},
		},
		{ // poetry
			files: at(tomlFormat, "$XDG_CONFIG_HOME/pypoetry/config.toml $XDG_CONFIG_HOME/pypoetry/auth.toml"), variables: "poetry_", hosts: pythonHosts, netrc: true, index: true,
			keys: map[role]string{
				registry: `(?:repositories |\$poetry_repositories_)(.+)[ _]url`, user: `(?:http-basic |\$poetry_http_basic_)(.+)[ _]username`,
				password: `(?:http-basic |\$poetry_http_basic_)(.+)[ _]password`, otherSecret: `pypi-token .*`, authority: `certificates \S+ cert`,
			},
		},
		{ // pdm and hatch
			files: at(tomlFormat, "$XDG_CONFIG_HOME/pdm/config.toml $XDG_CONFIG_HOME/hatch/config.toml"), netrc: true, index: true,
			keys: map[role]string{registry: `pypi(?: (\S+))? url`, user: `pypi(?: (\S+))? username`, password: `pypi(?: (\S+))? password`},
		},
		{ // conda and mamba
			files: slices.Concat(system(yamlFormat, "", "/etc/conda/.condarc /etc/conda/condarc /etc/conda/condarc.d/*"),
				at(yamlFormat, "~/.condarc ~/.mambarc ~/.conda/.condarc $XDG_CONFIG_HOME/conda/.condarc $CONDARC")),
			perPrefix: slices.Concat(at(yamlFormat, ".condarc condarc condarc.d/* .mambarc"), at(jsonFormat, "conda-meta/state")),
			hosts:     "conda.anaconda.org repo.anaconda.com", netrc: true, trust: "CONDA_SSL_VERIFY",
			keys: map[role]string{registry: `((?:default_|custom_)?channel.*)`, proxyURL: `proxy_servers https?`, authority: `ssl_verify`},
		},
		{ // cargo
			files:     at(tomlFormat, "$CARGO_HOME/config.toml $CARGO_HOME/config $CARGO_HOME/credentials.toml $CARGO_HOME/credentials"),
			above:     at(tomlFormat, ".cargo/config.toml .cargo/config"),
			variables: "cargo_registries_ cargo_http_", hosts: "crates.io index.crates.io static.crates.io static.rust-lang.org", trust: "CARGO_HTTP_CAINFO", index: true,
			keys: map[role]string{
				registry: `(?:registries |\$cargo_registries_)(.+)[ _]index|(source \S+) registry`, rawToken: `(?:registries |\$cargo_registries_)(.+)[ _]token`,
				proxyURL: `http proxy|\$cargo_http_proxy`, authority: `http cainfo|\$cargo_http_cainfo`,
			},
		},
		{ // go
			files: at(ini, "$XDG_CONFIG_HOME/go/env $GOENV"), variables: "goproxy gosumdb", hosts: "proxy.golang.org sum.golang.org", netrc: true,
			keys: map[role]string{registry: `\$?(goproxy|gosumdb)`, harmless: `goauth`},
		},
		{ // Maven
			files: slices.Concat(system(xmlFormat, "-Dmaven.conf={1}", "/etc/maven/settings.xml $MAVEN_HOME/conf/settings.xml"),
				at(xmlFormat, "~/.m2/settings.xml ~/.m2/toolchains.xml"), at(shell, "~/.mavenrc")),
			hosts: mavenHosts, maven: true,
			keys: map[role]string{
				registry: `.* (?:mirror|repository|pluginRepository)=(\S+) url`, user: `servers server=(\S+) username`, password: `servers server=(\S+) password`,
				headerName: `servers server=(\S+) .*httpHeaders property name`, headerValue: `servers server=(\S+) .*httpHeaders property value`,
				proxyPart: `proxies \S+ (host|port|user|password|active)(?:name)?`, noProxy: `proxies \S+ nonProxyHosts`, omitted: `proxies`,
			},
		},
		{ // Gradle, whose properties have no fixed names: nexusUrl goes with nexusUser and nexusPassword
			files:     slices.Concat(at(properties, "$GRADLE_USER_HOME/gradle.properties"), at(script, "$GRADLE_USER_HOME/init.gradle $GRADLE_USER_HOME/init.gradle.kts $GRADLE_USER_HOME/init.d/*")),
			variables: "org_gradle_project_", hosts: mavenHosts + " plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org",
			keys: map[role]string{
				omitted: `systemProp\.https?\.proxySet`, registry: `(?:\$org_gradle_project_)?([^$]*?)[._-]?(?:context|repo|repository)?[._-]?url`,
				user:      `(?:\$org_gradle_project_)?([^$]*?)[._-]?(?:repo|repository)?[._-]?user(?:name)?`,
				password:  `(?:\$org_gradle_project_)?([^$]*?)[._-]?(?:repo|repository)?[._-]?(?:password|token)`,
				proxyPart: `systemProp\.https?\.proxy(host|port|user|password)`, noProxy: `systemProp\.https?\.nonProxyHosts`,
			},
		},
		{ // gem and bundler
			files:     slices.Concat(system(yamlFormat, "GEMRC={}", "/etc/gemrc"), at(yamlFormat, "~/.gemrc $XDG_CONFIG_HOME/gem/gemrc $GEMRC ~/.bundle/config $BUNDLE_USER_CONFIG")),
			variables: "bundle_", hosts: "rubygems.org index.rubygems.org", address: bundlerAddress,
			keys: map[role]string{
				harmless: `\$?bundle_(?:build|gem|local|github)__[^_]+(?:_[^_]+)*`, registry: `(:?sources \d+|\$?bundle_mirror__.*)`,
				pair: `\$?bundle_(.*__.*|https?://.*)`, proxyURL: `:?http_proxy`, authority: `:?ssl_ca_cert|\$?bundle_ssl_ca_cert`,
			},
		},
		{ // composer
			files: at(jsonFormat, "~/.composer/config.json ~/.composer/auth.json $XDG_CONFIG_HOME/composer/config.json $XDG_CONFIG_HOME/composer/auth.json"),
			hosts: "repo.packagist.org packagist.org", omits: true, address: hostAddress,
			keys: map[role]string{
				registry: `(repositories \S+) url`, user: `(?:config )?http-basic (\S+) username`, password: `(?:config )?http-basic (\S+) password`,
				bearer: `(?:config )?bearer (\S+)`, otherSecret: `(?:config )?\w+-(?:oauth|token) .*`,
			},
		},
		{ // NuGet
			files: at(xmlFormat, "~/.nuget/NuGet/NuGet.Config $XDG_CONFIG_HOME/NuGet/NuGet.Config"), hosts: "api.nuget.org", index: true,
			keys: map[role]string{
				registry: `packageSources (\S+)`, user: `packageSourceCredentials (\S+) Username`,
				password: `packageSourceCredentials (\S+) ClearTextPassword`, otherSecret: `apikeys .+`,
			},
		},
		{ // git
			files: slices.Concat(system(gitINI, "GIT_CONFIG_SYSTEM={}", "/etc/gitconfig"), at(gitINI, "$GIT_CONFIG_SYSTEM $XDG_CONFIG_HOME/git/config ~/.gitconfig $GIT_CONFIG_GLOBAL")),
			omits: true,
			keys: map[role]string{
				harmless: `user signingkey|core askpass|alias .*`, otherSecret: `http.* extraheader`, authority: `http.* sslcainfo`,
				namedFile: `core (?:excludes|attributes)file|commit template|gpg ssh allowedsignersfile`, namedFolder: `init templatedir`,
				included: `include(?:if .*)? path`,
			},
		},
		{ // the shells
			files: slices.Concat(system(shell, "", `/etc/environment /etc/environment.d/* /etc/profile /etc/profile.d/* /etc/bash.bashrc /etc/bashrc
				/etc/zshenv /etc/zprofile /etc/zshrc /etc/zsh/z* /etc/fish/config.fish /etc/fish/conf.d/*`), at(shell, `~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_aliases ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin
				~/.oh-my-zsh/custom/*.zsh $XDG_CONFIG_HOME/fish/config.fish $XDG_CONFIG_HOME/fish/conf.d/*.fish`)),
			perPrefix: at(shell, "etc/conda/activate.d/*"),
			// The session has these already, with values of its own.
			keys: map[role]string{omitted: `(?:https?|all|no)_proxy|npm_config_(?:userconfig|globalconfig|cafile)|(?:pip|uv)_config_file|git_config_(?:global|system)|` +
				`goenv|gemrc|condarc|bundle_user_config|` + NodeTrust + "|" + strings.Join(TrustVariables, "|")},
		},
		{ // curl and wget
			files: at(words, "~/.curlrc $XDG_CONFIG_HOME/curlrc ~/.wgetrc"), omits: true,
			keys: map[role]string{otherSecret: `-*(?:u|user|proxy-user|h|header|b|cookie|oauth2-bearer)`, omitted: `-*(?:x|proxy|https?_proxy)`},
		},
		{
			files: slices.Concat(at(tomlFormat, "$XDG_CONFIG_HOME/mise/*.toml $XDG_CONFIG_HOME/mise/conf.d/*.toml $XDG_CONFIG_HOME/ruff/ruff.toml $XDG_CONFIG_HOME/jj/config.toml"),
				at(pythonINI, "~/.pydistutils.cfg ~/.hgrc"), at(script, "~/.Rprofile ~/.bazelrc ~/.sbt/repositories")),
			hosts: "repo.hex.pm builds.hex.pm pub.dev hackage.haskell.org cran.r-project.org cloud.r-project.org deno.land",
		},
	}
}

var netrcTool = tool{files: at(netrc, "$NETRC ~/.netrc"), keys: map[role]string{user: `(\S+) login`, password: `(\S+) password`}}

// npmAddress takes a name such as //example.com/path/.
func npmAddress(name string) string {
	if strings.HasPrefix(name, "//") || strings.Contains(name, "://") {
		return name
	}
	return ""
}

func hostAddress(name string) string {
	if strings.Contains(name, " ") || !strings.Contains(name, ".") {
		return ""
	}
	return "//" + name
}

// bundlerAddress takes a name such as GEMS__EXAMPLE__COM.
func bundlerAddress(name string) string {
	name = strings.NewReplacer("___", "-", "__", ".").Replace(strings.ToLower(name))
	if strings.Contains(name, "bundle_") {
		return ""
	} else if strings.Contains(name, "://") {
		return name
	}
	return hostAddress(name)
}
