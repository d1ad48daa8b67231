package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// ownSSHSettings lays copies over the files that ssh's system settings include. In a user
// namespace root's files seem to be nobody's, and ssh would refuse to start.
func (m mounter) ownSSHSettings() error {
	if os.Geteuid() == 0 {
		return nil
	}
	files := sshIncludes("/etc/ssh/ssh_config", map[string][]byte{})
	if len(files) == 0 {
		return nil
	}
	err := mountTmpfs(bench)
	if err != nil {
		return err
	}
	for path, contents := range files {
		err = errors.Join(err, layCopy(filepath.Join(bench, strings.ReplaceAll(path, "/", "%")), path, contents))
	}
	return errors.Join(err, unix.Unmount(bench, unix.MNT_DETACH))
}

func layCopy(temporary, path string, contents []byte) error {
	if err := os.WriteFile(temporary, contents, 0o444); err != nil {
		return err
	}
	tree, err := copyTree(temporary)
	if err != nil {
		return err
	}
	return attach(tree, path)
}

// sshIncludes adds to files all that the one at path includes, by their real paths.
func sshIncludes(path string, files map[string][]byte) map[string][]byte {
	text, _ := os.ReadFile(path) // ssh may not be installed
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) == 0 || !strings.EqualFold(words[0], "include") {
			continue
		}
		for _, pattern := range words[1:] {
			if pattern = strings.Trim(pattern, `"`); !filepath.IsAbs(pattern) {
				pattern = filepath.Join("/etc/ssh", pattern)
			}
			matches, _ := filepath.Glob(pattern) // a bad one matches nothing
			for _, match := range matches {
				match = fspath.Resolve(match)
				if contents, err := os.ReadFile(match); err == nil && files[match] == nil {
					files[match] = contents
					sshIncludes(match, files)
				}
			}
		}
	}
	return files
}
