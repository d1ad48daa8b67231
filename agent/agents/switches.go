package agents

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/internal/wiring"
	"parallax/internal/catalog"
	"parallax/internal/gitrepo"
	"parallax/ipc"
)

// flagsOf returns the arguments that may be flags.
func flagsOf(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// findFlag returns where the arguments have a flag, which may be followed by its value, and how many words it takes.
func findFlag(args []string, flag string) (at, words int) {
	name, value, valued := strings.Cut(flag, " ")
	args = flagsOf(args)
	for i, arg := range args {
		if !valued && (arg == name || arg == name+"=true") || valued && arg == name+"="+value {
			return i, 1
		} else if valued && arg == name && i+1 < len(args) && args[i+1] == value {
			return i, 2
		}
	}
	return 0, 0
}

func hasFlag(args []string, flag string) bool {
	_, words := findFlag(args, flag)
	return words > 0
}

func refuse(a *catalog.Agent, args []string) error {
	for _, flag := range slices.Sorted(maps.Keys(a.Refused)) {
		if hasFlag(args, flag) {
			return &ipc.Error{Code: codes.InvalidArgument, Message: fmt.Sprintf("%s %s %s", a.Name, flag, a.Refused[flag]), Hint: "leave out " + flag}
		}
	}
	return nil
}

// hooksOff returns the flag, the variable or the project's setting that switches an agent's hooks off, or "".
func hooksOff(a *catalog.Agent, args []string, project string) string {
	if i := slices.IndexFunc(a.Hooks.OffFlags, func(flag string) bool { return hasFlag(args, flag) }); i >= 0 {
		return a.Hooks.OffFlags[i]
	} else if i := slices.IndexFunc(a.Hooks.OffVariables, isOn); i >= 0 {
		return "the variable " + a.Hooks.OffVariables[i]
	}
	for _, file := range slices.Sorted(maps.Keys(a.Hooks.OffSettings)) {
		settings, err := wiring.Parse([]byte(gitrepo.ReadStart(filepath.Join(project, file))))
		for _, setting := range a.Hooks.OffSettings[file] {
			key, off, _ := strings.Cut(setting, "=")
			var value any
			if err == nil && settings.Get(&value, strings.Split(key, ".")...) && fmt.Sprint(value) == off {
				return key + " in " + file
			}
		}
	}
	return ""
}
