package setup

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Shells are those that can follow a mount.
var Shells = []string{"bash", "zsh", "fish"}

// bashProfiles are in the order in which a login shell looks for them. It reads only the first.
var bashProfiles = []string{".bash_profile", ".bash_login", ".profile"}

// startFiles returns the files of which a shell reads at least one, at login or when it is interactive.
func (u user) startFiles(shell string) []string {
	switch shell {
	case "bash":
		return []string{filepath.Join(u.home, ".bashrc"), u.bashProfile()}
	case "zsh":
		return zshFiles(u.zshDir())
	case "fish":
		return []string{filepath.Join(u.config, "fish", "config.fish")}
	}
	return []string{filepath.Join(u.home, ".profile")}
}

// allStartFiles includes those that a shell may have read when setup ran.
func (u user) allStartFiles() []string {
	files := slices.Concat(zshFiles(u.home), []string{filepath.Join(u.home, ".config", "fish", "config.fish")})
	for _, name := range bashProfiles {
		files = append(files, filepath.Join(u.home, name))
	}
	for _, shell := range Shells {
		files = append(files, u.startFiles(shell)...)
	}
	return files
}

func (u user) bashProfile() (file string) {
	for _, name := range bashProfiles {
		file = filepath.Join(u.home, name)
		if _, err := os.Stat(file); err == nil {
			break
		}
	}
	return file
}

func zshFiles(dir string) []string {
	return []string{filepath.Join(dir, ".zshrc"), filepath.Join(dir, ".zprofile")}
}

// zshDir asks zsh, because .zshenv often sets ZDOTDIR without exporting it.
func (u user) zshDir() string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	zsh := exec.CommandContext(ctx, "zsh", "-c", `printf '\0%s\0' "$ZDOTDIR"`)
	zsh.WaitDelay = time.Second // .zshenv may start an agent, which keeps the pipe
	output, _ := zsh.Output()
	dir := os.Getenv("ZDOTDIR")
	if parts := strings.Split(string(output), "\x00"); len(parts) == 3 {
		dir = parts[1]
	}
	if !filepath.IsAbs(dir) {
		return u.home
	}
	return dir
}

// startLine names the program by its path, as the PATH may not be complete yet. It does nothing once
// parallax is uninstalled. That of bash is also read by sh, and by display managers.
func (u user) startLine(shell, program string) string {
	word := quote(shell, program)
	if rest, inHome := strings.CutPrefix(program, u.home+"/"); inHome {
		word = `"$HOME"/` + quote(shell, rest)
	}
	switch shell {
	case "zsh":
		return fmt.Sprintf(`if [ -x %s ]; then %[1]s resume --login; case $- in *i*) eval "$(%[1]s shell-init zsh)" ;; esac; fi`, word)
	case "fish":
		return fmt.Sprintf(`if status is-login || status is-interactive && test -x %s; %[1]s resume --login; %[1]s shell-init fish | source; end`, word)
	}
	return fmt.Sprintf(`if [ -x %s ]; then %[1]s resume --login; case ${BASH_VERSION:+$-} in *i*) eval "$(%[1]s shell-init bash)" ;; esac; fi`, word)
}

// PathLine returns the code that puts this program on the PATH of a shell, or "" if one is there.
func PathLine(shell string) string {
	if _, err := exec.LookPath("parallax"); err == nil {
		return ""
	}
	program, err := os.Executable()
	if err != nil {
		return ""
	}
	dir := quote(shell, filepath.Dir(program))
	if shell == "fish" {
		return "set -gx PATH $PATH " + dir + "\n"
	}
	return "PATH=$PATH:" + dir + "\n"
}

func quote(shell, word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"
	switch {
	case strings.Trim(word, plain) == "":
		return word
	case shell == "fish":
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
