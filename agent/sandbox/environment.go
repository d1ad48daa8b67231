package sandbox

import (
	"os"
	"slices"
	"strings"

	"parallax/agent/internal/ownhooks"
)

const (
	sshVariable = "SSH_AUTH_SOCK"
	otrVariable = "PARALLAX_OTR"
)

// sshSocket returns the ssh-agent's socket, if the session may use it.
func (r *run) sshSocket() string {
	if r.SSHAgent || r.session.SshAgent {
		return os.Getenv(sshVariable)
	}
	return ""
}

// environment is ours, less its secrets, with the session's own settings laid over it. One without a value is removed.
func (r *run) environment(extra ...string) []string {
	own := []string{
		"PARALLAX_SESSION=" + r.session.Name, "PARALLAX_SOCKET=" + string(r.session.Socket), "PARALLAX_TOKEN=" + r.session.Token,
		"TMPDIR=" + r.tmp(), "TMPPREFIX=" + r.tmp() + "/zsh", otrVariable,
	}
	if r.sshSocket() == "" {
		own = append(own, sshVariable)
	}
	if r.Background != nil {
		own = append(own, r.session.KeyVariables...)
	}
	if r.OTR {
		own = append(own, otrVariable+"=1", "HISTFILE=/dev/null", "GIT_OPTIONAL_LOCKS=0")
	}
	own = slices.Concat(own, r.branchVariables(), r.tools.env)
	env := r.withoutSecrets(os.Environ(), own)
	for _, setting := range slices.Concat(r.tools.Env, own, extra) {
		name, _, hasValue := strings.Cut(setting, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if hasValue {
			env = append(env, setting)
		}
	}
	for _, option := range slices.Concat(r.tools.java, r.homeOptions) {
		env = withOption(env, "JAVA_TOOL_OPTIONS", option)
	}
	return withOption(env, ownhooks.Variable, r.git.hooks.Parameters())
}

// withOption adds to a variable that holds a list of them.
func withOption(env []string, name, option string) []string {
	i := slices.IndexFunc(env, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
	if i < 0 {
		return append(env, name+"="+option)
	} else if env[i] != name+"=" { // git takes no space at the start
		env[i] += " "
	}
	env[i] += option
	return env
}
