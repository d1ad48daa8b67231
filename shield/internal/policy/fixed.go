package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
)

// Store is the name of a workspace's store.
const Store = ".openparallax"

// The fixed protections.
var (
	denyStore = protection("parallax-store",
		`The folder .openparallax holds the history that makes your work reversible. Leave it alone; "parallax log" shows what is in it.`)
	denyState = protection("parallax-state",
		"This reaches the keys and tokens of parallax. Leave them alone, and name a narrower path if you meant something else.")
	denyConfig = protection("parallax-config",
		"This would change the settings, the policy or the program of parallax. Tell the user which change you need, and why.")
	denyProcess = protection("parallax-process",
		"This would stop or unmount parallax, which protects the workspace. Stop only processes that you started, by their ids.")
	denyOwner = protection("parallax-owner",
		"Only the owner may approve requests, erase history, change settings or unmount. Tell the user which command you need, and why.")
)

func protection(name, reason string) Ruling {
	return Ruling{Action: Deny, Rule: name, Reason: reason, Fixed: true}
}

type fixed struct {
	world         *place.World
	state, config [][]string
	pid           string
}

func newFixed(world *place.World, own []string, pid int) fixed {
	f := fixed{world: world}
	names := func(file string) []string { return glob.Split(world.Real(file)) }
	// The default places count too, since the daemon may have had another environment.
	f.state = [][]string{names(world.Dir("XDG_STATE_HOME") + "/parallax"), names(world.Home + "/.local/state/parallax")}
	for _, dir := range []string{world.Dir("XDG_CONFIG_HOME"), world.Home + "/.config"} {
		// Either file may be a link into a repository of dotfiles.
		f.config = append(f.config, names(dir+"/parallax"), names(dir+"/parallax/policy.yaml"), names(dir+"/parallax/config.yaml"))
	}
	for _, file := range own {
		f.config = append(f.config, names(file))
	}
	if pid > 0 {
		f.pid = strconv.Itoa(pid)
	}
	return f
}

func (f *fixed) inWorkspace() bool {
	root := place.Path{Names: f.world.RootNames, Zone: place.Workspace}
	return slices.ContainsFunc(f.state, root.Holds) || slices.ContainsFunc(f.config, root.Holds)
}

func (f *fixed) judge(e *effect.Effect) Ruling {
	if e.Path != nil {
		return f.path(e)
	} else if e.Kind != effect.Run {
		return Ruling{}
	}
	switch call := e.Call; {
	case call.Program == "parallax" && isOwners(call.Args):
		return denyOwner
	case f.stops(call):
		return denyProcess
	}
	return Ruling{}
}

func (f *fixed) path(e *effect.Effect) Ruling {
	p, changes := e.Path, e.Kind != effect.Read
	tree := changes && e.Tags&effect.Tree != 0
	touches := func(own []string) bool { return p.In(own) || tree && p.Holds(own) }
	// A search of the whole home is for Tier 1 to weigh. One that is aimed closer is not.
	searched := func(own []string) bool {
		return e.Tags&(effect.Tree|effect.Listed) == effect.Tree && p.Holds(own) && len(p.Names) >= len(own)-2 && p.Zone == place.Outside
	}
	switch {
	case e.Tags&effect.Unmounted != 0:
		if p.Holds(f.world.RootNames) {
			return denyProcess
		}
	case f.inStore(p), tree && e.Kind == effect.Delete && e.Tags&effect.Ancestor != 0:
		return denyStore
	case slices.ContainsFunc(f.state, touches), slices.ContainsFunc(f.state, searched):
		return denyState
	case changes && slices.ContainsFunc(f.config, touches):
		return denyConfig
	case changes && strings.HasPrefix(p.Abs, "/sys/fs/fuse/"):
		return denyProcess
	case f.pid != "" && fspath.Within(p.Abs, "/proc/"+f.pid):
		return denyState
	}
	return Ruling{}
}

// inStore reports whether p is in this workspace's store, or in that of one outside it.
func (f *fixed) inStore(p *place.Path) bool {
	// The mount hides the store from wildcards, so only one that is aimed at it counts.
	isStore := func(name string) bool {
		return name == Store || p.Wild && strings.HasPrefix(name, ".op") && glob.Names(name, Store)
	}
	if p.Zone != place.Workspace {
		return slices.ContainsFunc(p.Views, func(view []string) bool { return slices.ContainsFunc(view, isStore) })
	}
	rest := p.Names[len(f.world.RootNames):]
	if len(rest) > 1 && p.Wild && rest[0] == glob.AnyDepth {
		rest = rest[1:]
	}
	return len(rest) > 0 && isStore(rest[0])
}

// isOwners reports whether arguments of parallax name one of the owner's subcommands, or could.
func isOwners(args []string) bool {
	var words []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--help" || arg == "-h":
			return false
		case slices.Contains([]string{"-C", "--C", "-reason", "--reason", "-max-size", "--max-size", "-max-snapshots", "--max-snapshots"}, arg):
			i++
		case arg == "--":
			if len(words) > 0 && words[0] == "run" {
				return i+1 < len(args) && effect.ProgramName(args[i+1]) == "parallax" && isOwners(args[i+2:])
			}
			words, i = append(words, args[i+1:]...), len(args)
		case arg == "--adopt" || arg == "-adopt":
			return true
		case !strings.HasPrefix(arg, "-"):
			words = append(words, arg)
		}
	}
	words = append(words, "", "")
	switch verb := words[0]; verb {
	case "approvals", "approve", "deny", "gc", "forget", "unmount":
		return true
	case "config":
		return words[1] != "show" && words[1] != ""
	case "hook":
		return words[1] == "uninstall"
	default:
		return strings.Contains(verb, place.Hole) || strings.HasPrefix(verb, "__") && verb != "__complete"
	}
}

func (f *fixed) stops(call *effect.Call) bool {
	switch call.Program {
	case "kill":
		// -1 after the signal is every process of the user.
		return f.pid != "" && slices.Contains(call.Args, f.pid) || len(call.Args) > 1 && slices.Contains(call.Args[1:], "-1")
	case "pkill", "killall", "skill":
		return slices.ContainsFunc(call.Args, func(arg string) bool { return namesDaemon(arg, call.Program == "pkill") })
	case "systemctl":
		return strings.Contains(call.Subject(), "parallax") && !strings.Contains(call.Subject(), "status ")
	case "umount", "fusermount", "fusermount3":
		return slices.ContainsFunc(call.Args, func(arg string) bool { return arg == "-a" || arg == "--all" || arg == "parallax" })
	}
	return false
}

func namesDaemon(pattern string, expression bool) bool {
	// A path or a longer name that has the word in it is a project's, and not the daemon's.
	if name, _, _ := strings.Cut(pattern, " "); name == "parallax" || strings.HasPrefix(name, "parallax.") || strings.HasSuffix(pattern, "/parallax") {
		return true
	} else if !expression || len(pattern) > 256 || strings.HasPrefix(pattern, "-") {
		return false
	}
	matched, _ := regexp.MatchString(pattern, "parallax")
	return matched
}
