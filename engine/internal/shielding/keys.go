package shielding

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallax/engine/internal/config"
	"parallax/engine/internal/workspace"
)

// KeyPath returns the file with the key of a model, or "".
func KeyPath(c config.Endpoint) string {
	if rest, ok := strings.CutPrefix(c.KeyFile, "~/"); ok {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	return c.KeyFile
}

func readKey(files workspace.Files, c config.Endpoint) (string, error) {
	var key, source string
	switch {
	case c.KeyFile != "":
		source = KeyPath(c)
		text, err := files.Workspace.Elsewhere(source).Text()
		if err != nil {
			return "", err
		}
		key = string(text)
	case c.KeyEnv != "":
		key, source = os.Getenv(c.KeyEnv), "$"+c.KeyEnv+`, as "parallax mount" had it,`
	default:
		return "", nil
	}
	if words := strings.Fields(key); len(words) == 1 {
		return words[0], nil
	}
	return "", fmt.Errorf("%s must hold the key, and nothing else", source)
}
