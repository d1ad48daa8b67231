package pipeline

import (
	"path/filepath"
	"strings"
	"time"

	"parallax/engine/internal/fit"
	"parallax/engine/internal/memory"
	"parallax/shield"
)

// A Config is the policy and the settings as they are now. It is replaced whole, and never changed.
type Config struct {
	Options         shield.Options // what Shield was made from
	Shield          *shield.Shield
	Evaluator       *shield.Evaluator // nil without Tier 2
	Keys            []string          // of models, to be kept out of the audit log
	Memory          *memory.Files
	Flow            Flow
	ApprovalTimeout time.Duration

	guard shield.Guard // kept, as making one goes through all rules
}

// inWorkspace returns a path of an intent from the top of the workspace, or "" if it is spelt as one outside.
func (cfg *Config) inWorkspace(cwd, file string) string {
	for _, dir := range []string{cwd, cfg.Options.Root} {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
	}
	if file, err := filepath.Rel(cfg.Options.Root, file); err == nil && filepath.IsLocal(file) {
		return file
	}
	return ""
}

// scrub makes text fit to keep. It masks first, since half of a secret has no shape.
func (cfg *Config) scrub(text string, limit int) string {
	return fit.Clip(shield.Redact(cfg.WithoutKeys(text)), limit)
}

// WithoutKeys masks the keys that the engine holds.
func (cfg *Config) WithoutKeys(text string) string {
	const shortestKey = 8 // a local model may take any word for one
	for _, key := range cfg.Keys {
		if len(key) >= shortestKey {
			text = strings.ReplaceAll(text, key, "[redacted]")
		}
	}
	return text
}
