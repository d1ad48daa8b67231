package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// matching lists what matches any of the patterns in dir.
func matching(dir, patterns string) (paths []string) {
	if !filepath.IsAbs(dir) || !fspath.Exists(dir) {
		return nil
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
	for _, pattern := range joinEach(literal, patterns) {
		found, _ := filepath.Glob(pattern) // it is well formed
		paths = append(paths, found...)
	}
	return paths
}

// toolchains are what tools need of the places where they install themselves and keep their settings.
func toolchains() []string {
	paths := slices.Concat(
		joinEach(homeDir(), `.nix-profile sdk .local/bin .local/lib .terminfo
			.gitconfig .gitignore .gitignore_global .gitattributes .editorconfig .tool-versions .inputrc
			.profile .bashrc .bash_profile .bash_aliases .zshrc .zshenv .zprofile`),
		variables("GOROOT JAVA_HOME GIT_CONFIG_GLOBAL SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE"),
		// Logins, keys and logs lie beside these, under any name.
		matching(cargoHome(), "bin env env.fish env.nu"),
		matching(configHome(), "git/ignore git/attributes git/hooks mise/tasks"),
		matching(dataHome(), "pipx/venvs pipx/shared virtualenvs"),
		matching(cacheHome(), "pypoetry/virtualenvs"),
		matching(homeDir(), ".local/pipx/venvs .local/pipx/shared .bun/bin .bun/_bun .bun/install/global .deno/bin .deno/env"),
	)
	for _, dir := range toolchainFolders() {
		paths = append(paths, withoutRecords(dir)...)
	}
	return paths
}

// toolchainFolders have layouts that are too many to list.
func toolchainFolders() []string {
	return slices.Concat(
		joinEach(homeDir(), ".nvm .volta .pyenv .rbenv .rvm .asdf .sdkman .ghcup .opam .dotnet .oh-my-zsh miniconda3 miniforge3 anaconda3"),
		joinEach(dataHome(), "pnpm mise fnm"),
		variables("NVM_DIR PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX"),
	)
}

// withoutRecords lists a toolchain without its logs and its hidden entries, such as .git and .env.
func withoutRecords(dir string) []string {
	if fspath.Resolve(dir) == fspath.Resolve(homeDir()) {
		return nil
	}
	return slices.DeleteFunc(matching(dir, "*"), func(path string) bool {
		name := filepath.Base(path)
		return name[0] == '.' || name == "log" || name == "logs" || filepath.Ext(name) == ".log"
	})
}

// prefixes are the installations that may have settings of their own, whether or not they are in use.
func prefixes() (all []string) {
	tops := toolchainFolders()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.Base(dir) == "bin" || filepath.Base(dir) == "condabin" {
			tops = append(tops, filepath.Dir(dir))
		}
	}
	tops = slices.DeleteFunc(tops, func(top string) bool { return top == "/" || top == filepath.Clean(homeDir()) })
	for _, top := range tops {
		for _, prefix := range matching(top, ". envs/* versions/* versions/node/* installs/*/* node-versions/*/installation tools/image/node/*") {
			all = append(all, fspath.Resolve(prefix))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
