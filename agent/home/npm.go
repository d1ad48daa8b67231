package home

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

const npmCache = ".npm/_cacache"

var integrity = regexp.MustCompile(`"sha512-([A-Za-z0-9+/]{86}==)"`)

// seedLocked links just the packages that the project's lockfile names. npm finds those by their
// digest, with no index, and its cache has a folder for nearly every file, which is slow to seed whole.
func (h *Home) seedLocked(project, source, last string) (state string, _ error) {
	lockfile := filepath.Join(project, "package-lock.json")
	for _, path := range []string{lockfile, filepath.Join(source, "tmp"), filepath.Join(h.path, npmCache)} {
		if info, err := os.Lstat(path); err == nil {
			state += info.ModTime().String()
		} else if path == lockfile {
			return "", nil
		}
	}
	if state == last {
		return state, nil
	} else if err := h.Mkdir(npmCache); err != nil {
		return "", err
	}
	for _, match := range integrity.FindAllStringSubmatch(readText(lockfile, 64<<20), -1) {
		sum, _ := base64.StdEncoding.DecodeString(match[1]) // the pattern has checked it
		name := fmt.Sprintf("content-v2/sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:])
		own, users := filepath.Join(npmCache, name), filepath.Join(source, name)
		if _, err := os.Lstat(users); err != nil {
			continue
		} else if err := h.root.MkdirAll(filepath.Dir(own), 0o755); err != nil {
			return "", err
		} else if err := ignore(h.root.Symlink(users, own), fs.ErrExist); err != nil {
			return "", err
		}
	}
	return state, nil
}
