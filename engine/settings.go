package engine

import (
	"fmt"
	"time"

	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/rpc"
	"parallax/engine/internal/workspace"
)

// UserSettings answers the calls about settings with no workspace, for the user's file alone.
type UserSettings = rpc.UserSettings

// CheckSettings says what is wrong with the text of the file of the workspace in
// dir, or of the user's if dir is empty.
func CheckSettings(dir string, text []byte) error {
	file := config.UserFile(config.Cover{})
	if dir != "" {
		file = config.WorkspaceFile(config.Cover{Path: dir}, cow.FolderName)
	}
	if _, err := config.Parse(text); err != nil {
		return workspace.InvalidSettings(file, fmt.Errorf("%s: %w", file.Path, err))
	}
	return nil
}

// ParseDuration reads forms such as 0, 90s, 30m, 1h30m, 1.5d and 2w.
func ParseDuration(text string) (time.Duration, error) { return config.ParseDuration(text) }

// SettingsReference describes every setting, for the manual.
func SettingsReference() []config.KeyDoc { return config.Reference() }
