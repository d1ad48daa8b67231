package home

import "strings"

// This file describes tools, as data. A tool that it does not know works too, and starts cold.
// Names are those in a private home, and the items of a list stand between spaces.

// A place is a folder that the user can move, by a variable or by a key in a file of settings.
// A private home has it where it usually is, and the variables then say so.
type place struct {
	name, variables string
	files, keys     string
	property        string // of Java, in place of a variable
}

// A place comes after those that hold its files.
var places = []place{
	{name: ".config", variables: "XDG_CONFIG_HOME"},
	{name: ".cache", variables: "XDG_CACHE_HOME"},
	{name: ".local/share", variables: "XDG_DATA_HOME"},
	{name: ".local/state", variables: "XDG_STATE_HOME"},
	{name: ".local/bin", variables: "XDG_BIN_HOME UV_TOOL_BIN_DIR PIPX_BIN_DIR"},

	{name: "go", variables: "GOPATH", files: ".config/go/env", keys: "GOPATH"},
	{name: "go/bin", variables: "GOBIN", files: ".config/go/env", keys: "GOBIN"},
	{name: "go/pkg/mod", variables: "GOMODCACHE", files: ".config/go/env", keys: "GOMODCACHE"},
	{name: goBuildCache, variables: "GOCACHE", files: ".config/go/env", keys: "GOCACHE"},

	{name: ".cargo", variables: "CARGO_HOME"},
	{name: ".rustup", variables: "RUSTUP_HOME"},

	{name: ".npm", variables: "npm_config_cache NPM_CONFIG_CACHE", files: ".npmrc", keys: "cache"},
	{name: ".local/share/pnpm", variables: "PNPM_HOME"},
	{
		name: ".local/share/pnpm/store", variables: "pnpm_config_store_dir PNPM_CONFIG_STORE_DIR npm_config_store_dir",
		files: ".config/pnpm/config.yaml .config/pnpm/rc .npmrc", keys: "storeDir store-dir",
	},
	{name: ".cache/yarn", variables: "YARN_CACHE_FOLDER"},
	{name: ".bun/install/cache", variables: "BUN_INSTALL_CACHE_DIR"},
	{name: ".cache/node/corepack", variables: "COREPACK_HOME"},
	{name: ".cache/ms-playwright", variables: "PLAYWRIGHT_BROWSERS_PATH"},
	{name: ".cache/puppeteer", variables: "PUPPETEER_CACHE_DIR"},
	{name: ".cache/Cypress", variables: "CYPRESS_CACHE_FOLDER"},

	{name: ".cache/pip", variables: "PIP_CACHE_DIR", files: ".config/pip/pip.conf .pip/pip.conf", keys: "cache-dir"},
	{name: ".cache/uv", variables: "UV_CACHE_DIR", files: ".config/uv/uv.toml", keys: "cache-dir"},
	{name: ".local/share/uv/python", variables: "UV_PYTHON_INSTALL_DIR"},
	{name: ".local/share/uv/tools", variables: "UV_TOOL_DIR"},
	{name: ".cache/pre-commit", variables: "PRE_COMMIT_HOME"},

	{name: ".m2/repository", property: "maven.repo.local", files: ".m2/settings.xml", keys: "localRepository"},
	{name: ".gradle", variables: "GRADLE_USER_HOME"},
}

// For root, Yarn 1 looks in /usr/local/share and not in $HOME, unless XDG_CACHE_HOME is set.
var rootsYarn = place{name: ".cache/yarn"}

// workFolders are where tools write as they work. So a home has its own, however much of the user's a session may read.
var workFolders = strings.Fields(`.cache .local/state .local/bin .config/go go/bin go/pkg .cargo .rustup .npm .yarn .bun/install/cache .m2 .gradle .nuget
	.local/share/pnpm .local/share/uv .local/share/virtualenvs`)

// inWorkFolders matches what is shown there all the same.
const inWorkFolders = "/.cargo/env* /.cargo/config* /.local/share/pnpm/pnpm*"

// Sessions of earlier versions could write in cacheTops, so a symlink below one must not decide what is opened.
var cacheTops = strings.Fields("go/pkg/mod .cargo/git .npm .cache/node .cache/pypoetry .cache/composer .gradle/caches")

// fetchRecords are where git notes the URLs that it has fetched from, with any login. No copy has them.
const fetchRecords = "FETCH_HEAD logs"

// programFolders are where tools install programs.
var programFolders = strings.Fields(".local/bin go/bin .cargo/bin .local/share/pnpm .local/share/pnpm/bin")

// Go and Gradle can read a second cache themselves.
const (
	goBuildCache = ".cache/go-build"
	gradleCache  = ".gradle/caches/modules-2"
)

// A cache is a folder of downloads, from which the home's own is seeded. Its folders are made
// anew and its files are linked, but for those that a pattern matches. A pattern is matched with
// the name, or from the top of the cache if it begins with a slash.
type cache struct {
	name string

	whole   string // folders that the tool never changes, which one link stands for
	copied  string // files that it changes in place, and folders of such files
	skipped string // locks, unfinished work, and what it makes again without the network
	// trees are folders that it never changes, but will not take a link for. They may be very many.
	trees string
	// database is a file that is copied, and must not be replaced while it is in use.
	database string
	// builtHere is a file that marks a folder with the user's own builds, which a session may overwrite.
	builtHere string

	// witnesses are the folders of which one changes with each download. By default all are watched.
	witnesses string
	// signs are the commands and the files of a project that needs the cache, if it can be large.
	signs string
	// ifMoved says that the tool uses it in a mounted project only if the user has moved it.
	ifMoved bool
	// builds says that it serves a session that cannot write to the project.
	builds bool
}

const (
	ofGo     = "go go.mod go.work"
	ofRust   = "cargo Cargo.toml"
	ofNode   = "npm npx package.json"
	ofPython = "pip* uv uvx python* *.py pyproject.toml requirements*.txt Pipfile .pre-commit-config.yaml"
)

var caches = []cache{
	// Go and cargo unpack what they need from these archives.
	{name: "go/pkg/mod/cache/download", copied: "list", skipped: "*.lock *.partial *.tmp", signs: ofGo, builds: true},
	{name: "go/pkg/sumdb", copied: "*", builds: true},
	{name: "go/bin", whole: "/*", builds: true},
	{name: ".cargo/registry", copied: "/index", skipped: "/src", witnesses: "/cache /cache/*", signs: ofRust, builds: true},
	{name: ".cargo/git/db", copied: "*", witnesses: "/ /*", signs: ofRust, builds: true},
	{name: ".cargo/bin", whole: "/*", builds: true},
	{name: ".rustup", whole: "/toolchains/*", copied: "/settings.toml /update-hashes", skipped: "/tmp /downloads", builds: true},

	{name: npmCache, copied: "/index-v* /_lastverified", skipped: "/tmp/*", witnesses: "/ /tmp", signs: ofNode},
	{
		name: ".local/share/pnpm/store", database: "index.db", skipped: "index.db-* /*/projects /*/tmp /*/links", ifMoved: true,
		signs: "pnpm pnpm-lock.yaml pnpm-workspace.yaml",
	},
	{name: ".cache/pnpm", copied: "*", skipped: "/dlx", signs: "pnpm pnpm-lock.yaml pnpm-workspace.yaml"},
	{name: ".cache/yarn", whole: "/v*/*", skipped: ".tmp", signs: "yarn yarn.lock"},
	{name: ".yarn/berry/cache", copied: ".gitignore", signs: "yarn yarn.lock"},
	{name: ".cache/node/corepack", whole: "/v*/*/*", copied: "/*.json", builds: true},
	{name: ".cache/node-gyp", whole: "/*"},
	{name: ".cache/ms-playwright", whole: "/*", skipped: "/.links /__dirlock /*mcp*", builds: true},
	{name: ".cache/puppeteer", whole: "/*/*", copied: ".metadata", builds: true},
	{name: ".cache/Cypress", whole: "/*/Cypress", copied: "*.json", builds: true},

	{name: ".cache/pip", skipped: "/selfcheck *.tmp *.lock", copied: "origin.json", signs: ofPython},
	{
		name: ".cache/uv", trees: "/archive-v*/*", copied: "/git-v* CACHEDIR.TAG .git .gitignore", witnesses: "/ /archive-v*", signs: ofPython,
		skipped: "*.lock .tmp* src /builds-v* /environments-v* /interpreter-v* /git-v*/checkouts /git-v*/locks",
	},
	{name: ".local/share/uv/python", whole: "/*", copied: ".gitignore", skipped: ".lock .temp .cache", builds: true},
	{name: ".local/share/uv/tools", whole: "/*", copied: ".gitignore", skipped: ".lock", builds: true},
	{name: ".local/share/virtualenvs", whole: "/*", builds: true},
	{name: ".cache/pypoetry/artifacts", signs: "poetry poetry.lock"},
	// Its database names the user's hook environments by their paths.
	{name: ".cache/pre-commit", database: "db.db", skipped: "/repo* /patch* .lock *.log db.db-*"},
	{name: ".local/bin", whole: "/*", builds: true},

	{
		name: ".m2/repository", copied: "*.repositories *.properties *.xml *.xml.*", skipped: "*.lastUpdated *.part *.lock *.tmp .locks",
		builtHere: "maven-metadata-local.xml", signs: "mvn mvnw pom.xml",
	},
	{name: ".m2/wrapper/dists", whole: "/*/*"},
	{name: ".gradle/wrapper/dists", whole: "/*/*/gradle-*", copied: "*.ok CACHEDIR.TAG", skipped: "*.lck *.part"},
	{name: ".gradle/jdks", whole: "/*", skipped: "*.lock"},

	{name: ".nuget/packages", whole: "/*/*", signs: "dotnet *.sln *.slnx *.csproj *.fsproj"},
	{name: ".cache/composer/files", signs: "composer composer.json"},
}
