//go:build cgo

// Package model scores text on ONNX Runtime, with the default model or a standard text classifier.
// Only the sidecar may import it.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/server"
	"parallax/cmd/internal/classifier/tokenizer"
)

const setupHint = `run "parallax classifier setup"`

type config struct {
	Labels    map[int]string `json:"id2label"`
	Positions int            `json:"max_position_embeddings"`
}

// Load starts the runtime and reads the model in folder. One whose config.json has
// labels is a classifier. One without must be the encoder of the default model.
func Load(library, folder string) (server.Scorer, error) {
	path := filepath.Join(folder, layout.Config)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("no model: %w; %s, or name its folder with --model", err, setupHint)
	}
	var c config
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t, err := tokenizer.Load(filepath.Join(folder, layout.Tokenizer))
	if err != nil {
		return nil, err
	}
	if err := startRuntime(library); err != nil {
		return nil, err
	}
	var scorer server.Scorer
	if len(c.Labels) > 0 {
		scorer, err = loadStandard(folder, c, t)
	} else {
		scorer, err = loadBuiltin(folder, t)
	}
	if err == nil {
		// Ready must mean that it works: some faults of a graph show only when it runs.
		_, err = scorer.Score(context.Background(), "Hello.")
	}
	if err != nil {
		return nil, fmt.Errorf("the model in %s: %w", folder, err)
	}
	return scorer, nil
}
