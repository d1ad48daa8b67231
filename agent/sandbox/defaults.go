package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

var system = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /proc /sys
	/etc/resolv.conf /run/systemd/resolve /run/current-system /nix/store /gnu/store /snap /home/linuxbrew
	/var/lib/dpkg /var/lib/rpm /var/lib/ca-certificates /var/cache/fontconfig /var/cache/man`)

var devices = strings.Fields("/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx")

func homeDir() string { return cmp.Or(os.Getenv("HOME"), "/nonexistent") }

// envDir is the directory that a variable names, or else its usual place in the home.
func envDir(variable, usual string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(homeDir(), usual)
}

func configHome() string { return envDir("XDG_CONFIG_HOME", ".config") }
func dataHome() string   { return envDir("XDG_DATA_HOME", ".local/share") }
func cacheHome() string  { return envDir("XDG_CACHE_HOME", ".cache") }
func cargoHome() string  { return envDir("CARGO_HOME", ".cargo") }

// joinEach joins each of the names, which stand between spaces, to dir.
func joinEach(dir, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func variables(names string) (values []string) {
	for name := range strings.FieldsSeq(names) {
		values = append(values, os.Getenv(name))
	}
	return values
}

// credentials are cut out of any wider grant. Most lie in no default one to begin with.
func credentials() (paths []string) {
	all := joinEach(homeDir(), `.ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .npmrc .yarnrc.yml .pypirc
		.pgpass .my.cnf .vault-token .password-store .terraform.d .pki .mozilla .thunderbird .var snap
		.gem/credentials .m2/settings.xml .gradle/gradle.properties .bash_history .zsh_history
		.claude .claude.json .codex .gemini .cursor`)
	all = append(all, joinEach(configHome(), `gh hub glab-cli gcloud op rclone sops doctl containers github-copilot git/credentials
		google-chrome chromium BraveSoftware microsoft-edge vivaldi mozilla`)...)
	all = append(all, joinEach(dataHome(), "keyrings kwalletd uv/credentials")...)
	all = append(all, joinEach(cacheHome(), "huggingface/token huggingface/stored_tokens")...)
	for _, path := range append(all, joinEach(cargoHome(), "credentials credentials.toml")...) {
		paths = append(paths, fspath.Resolve(path))
	}
	// Cutting up /etc hides the files that are replaced later, so permissions do the job where they can.
	for _, path := range joinEach("/etc", "shadow shadow- gshadow gshadow- ssh ssl/private pki/tls/private krb5.keytab NetworkManager wireguard kubernetes apt/auth.conf apt/auth.conf.d") {
		if info, err := os.Stat(path); err == nil && (os.Geteuid() == 0 || int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// onPath is each directory of programs, and the libraries beside it.
func onPath() (paths []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dir = filepath.Clean(dir)
		if !filepath.IsAbs(dir) {
			continue
		}
		paths = append(paths, dir)
		if prefix := filepath.Dir(dir); filepath.Base(dir) == "bin" && prefix != filepath.Clean(homeDir()) {
			paths = append(paths, joinEach(prefix, "lib lib64 libexec include pyvenv.cfg")...)
			if _, err := os.Stat(filepath.Join(prefix, "go.env")); err == nil {
				paths = append(paths, prefix)
			}
		}
	}
	return paths
}

// installation is the program itself, or the packages that it was installed among.
func installation(program, workspace string) []string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil || fspath.Within(path, workspace) {
		return nil
	}
	const packages = "/node_modules/"
	if above, _, among := strings.Cut(fspath.Resolve(path), packages); among {
		return []string{above + packages}
	}
	return []string{path}
}

// streams lets /dev/stdout and its like be opened again, when they lead to a file or a terminal.
func streams() (grants []grant) {
	for fd := range 3 {
		link := "/proc/self/fd/" + strconv.Itoa(fd)
		path, _ := os.Readlink(link) // a pipe has none, and needs no grant
		info, err := os.Stat(path)
		if err != nil || !filepath.IsAbs(path) || info.IsDir() {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
			grants = append(grants, grant{path, false, device})
		} else {
			grants = append(grants, grant{path, false, read})
		}
	}
	return grants
}
