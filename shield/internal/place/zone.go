package place

import (
	"slices"
	"strings"

	"parallax/internal/fspath"
)

// caches hold, in a home directory, only what a tool fetches or builds again.
var caches = []string{
	".cache", ".npm", ".pnpm-store", ".yarn/cache", ".yarn/berry/cache", ".bun/install/cache", ".local/share/pnpm/store", ".node-gyp",
	".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle/caches", ".gradle/daemon", ".ivy2/cache", ".nuget/packages",
	".composer/cache", ".conda/pkgs", ".ccache", ".pub-cache", "Library/Caches",
}

// sinks are the system's files and directories that keep nothing of worth.
var sinks = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc/self/fd",
	"/var/lib/apt/lists", "/var/cache", "/go/pkg", "/usr/local/cargo/registry", WindowsHome + "/AppData/Local/Temp",
}

func (w *World) tempDirs() [4]string { return [...]string{"/tmp", "/var/tmp", "/dev/shm", w.Temp} }

func (w *World) zone(abs string) Zone {
	within := func(dir string) bool { return fspath.Within(abs, dir) }
	if within(w.Root) {
		return Workspace
	} else if slices.ContainsFunc(sinks, within) || w.inPrivateHome(abs) {
		return Scratch
	}
	for _, home := range [...]string{w.Home, "/root"} {
		if rest, ok := strings.CutPrefix(abs, home+"/"); ok && slices.ContainsFunc(caches, func(dir string) bool { return fspath.Within(rest, dir) }) {
			return Scratch
		}
	}
	for _, top := range w.tempDirs() {
		if within(top) && !slices.ContainsFunc(w.notScratch, func(dir string) bool { return within(dir) && fspath.Within(dir, top) }) {
			return Scratch
		}
	}
	return Outside
}

// inPrivateHome reports whether abs lies in the home of a project's sessions, where agents keep their plans and worktrees.
func (w *World) inPrivateHome(abs string) bool {
	rest, ok := strings.CutPrefix(abs, w.homes)
	return ok && strings.Contains(rest, "/")
}

// IsForeign reports whether p is in a home that is neither the user's nor that of the workspace.
func (w *World) IsForeign(p *Path) bool {
	if p.Zone != Outside || len(p.Names) < 2 || p.Names[0] != "home" || p.Names[1] == "linuxbrew" {
		return false
	}
	home := "/home/" + p.Names[1]
	return !fspath.Within(w.Home, home) && !fspath.Within(w.Root, home)
}
