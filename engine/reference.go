package engine

import "parallax/engine/internal/config"

// SettingsReference describes every setting, for the manual.
func SettingsReference() []config.KeyDoc { return config.Reference() }
