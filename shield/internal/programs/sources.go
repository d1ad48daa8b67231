package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/scope"
)

// source handles the programs whose output a script goes on with.
func source(r *Reader, c call) (value, bool) {
	a := parse(c.args, "")
	out := value{Text: place.Hole, Taint: effect.TaintOf(c.args)}
	switch c.name {
	case "pwd":
		out.Text = r.Dir
	case "mktemp":
		out.Text = r.World.Temp + "/tmp." + place.Hole
	case "yes":
		out.Taint = effect.Endless
	case "which":
		out.Text = "/usr/bin/" + a.first()
	case "dirname":
		out.Text = path.Dir(a.first())
		if strings.HasPrefix(a.first(), place.Hole) {
			out.Text = place.Hole
		}
	case "basename":
		out.Text = path.Base(a.first())
		if !out.Known() {
			out.Text = scope.AnyName.Text
		}
	case "realpath", "readlink":
		if p := r.Locate(a.first(), false); p.Zone != place.Unknown {
			out.Text = p.Abs
		}
	case "date", "uname", "seq", "nproc", "uuidgen", "expr", "arch":
		out.Text = scope.AnyName.Text
	case "whoami", "id", "hostname", "ifconfig", "ip", "netstat", "ss", "w", "who", "last", "history":
		out = value{Text: scope.AnyName.Text, Taint: effect.SystemInfo}
	case "ps", "pgrep", "pidof":
		out.Taint, r.processPattern = effect.Processes|effect.SystemInfo, ""
		if named := parse(c.args, "-u -U -g -G -P -s -t").operands; c.name != "ps" && len(named) > 0 {
			r.processPattern = named[0].Text
		}
	case "docker", "podman":
		if !oneOf(a.first(), "ps images") || a.has("-f --filter") {
			return value{}, false
		}
		out.Taint = effect.Processes
	case "printenv":
		if len(a.operands) == 0 {
			out.Taint = effect.Environ
		} else if slices.ContainsFunc(effect.Texts(a.operands), secret.IsName) {
			out = r.UseSecret(join(a.operands).Text)
			r.Sign(effect.PrintsSecret)
		}
	case "pg_dump", "pg_dumpall", "mysqldump", "mongodump", "mongoexport":
		out.Taint = r.other(c).Taint | effect.FileData
	case "ssh-agent", "pyenv", "rbenv", "conda", "direnv", "dircolors", "opam", "fnm", "brew", "mise", "micromamba":
		r.behind(c, false)
		out.Text = ":" // they print settings for eval
	case "gdb":
		escapes(r, parse(c.args, "-ex").values("-ex"))
		r.behind(c, false)
		return r.other(c), true
	case "http.server", "simplehttpserver":
		dir, ok := parse(c.args, "-d --directory").last("-d --directory")
		if !ok {
			dir.Text = "."
		}
		r.Read(dir, effect.Tree|effect.Shown)
	case "gh", "glab":
		forge(r, c)
		return value{}, false
	case "git":
		return git(r, c), true
	case "go":
		r.other(c)
		if oneOf(a.first(), "run tool") && len(c.args) > 2 {
			r.guess(c.args[1:], c.in, false)
		}
		if len(a.operands) == 2 && a.first() == "env" {
			out.Text = goSetting(r, a.operands[1].Text)
		}
	case "npm", "pnpm", "yarn", "pip", "uv":
		if !oneOf(strings.Join(effect.Texts(c.args), "-"), "cache-dir config-get-cache store-path") {
			return value{}, false
		}
		out.Text = r.Lookup("XDG_CACHE_HOME").Text + "/" + c.name // it stands for the cache, wherever that is
	default:
		return value{}, false
	}
	return out, true
}

// goSetting returns what "go env" prints, which has a default where the variable is not set.
func goSetting(r *Reader, name string) string {
	switch v := r.Lookup(name); {
	case !v.IsSet && name == "GOCACHE":
		return r.Lookup("XDG_CACHE_HOME").Text + "/go-build"
	case !v.IsSet && name == "GOMODCACHE":
		return r.Lookup("GOPATH").Text + "/pkg/mod"
	default:
		return v.Text
	}
}
