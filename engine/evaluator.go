package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"parallax/engine/internal/config"
	"parallax/engine/internal/pipeline"
	"parallax/internal/atomicfile"
	"parallax/shield"
)

// spendingName is a file of the state directory with the day's requests to Tier 2.
const spendingName = "spending.json"

// An evaluator is Tier 2 as the settings have it.
type evaluator struct {
	*shield.Evaluator // nil if it is off
	options           evaluatorOptions
	problem           string     // why it is off, although it is configured
	saving            sync.Mutex // one that has been replaced may still be at work
}

type evaluatorOptions struct {
	config.Evaluator
	Key, Root string
}

// refreshEvaluator keeps the evaluator, and so its count of the last minute, unless its settings changed.
func (e *engine) refreshEvaluator(s *settings) error {
	v := &e.daemon.evaluator
	options := evaluatorOptions{Evaluator: e.config().Evaluator, Root: s.dir}
	if options.URL == "" {
		v.Evaluator, v.options, v.problem = nil, options, ""
		return nil
	}
	var err error
	if options.Key, err = readKey(s, options.Endpoint); err != nil {
		v.Evaluator = nil
	} else if v.Evaluator == nil || options != v.options {
		v.Evaluator, err = e.newEvaluator(options)
	}
	before := v.problem
	v.options, v.problem = options, errorText(err)
	if err == nil || v.problem == before {
		return nil
	}
	return e.record(pipeline.Down(2, v.problem))
}

func keyPath(c config.Endpoint) string {
	if rest, ok := strings.CutPrefix(c.KeyFile, "~/"); ok {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	return c.KeyFile
}

func readKey(s *settings, c config.Endpoint) (string, error) {
	var key, source string
	switch {
	case c.KeyFile != "":
		source = keyPath(c)
		text, err := s.workspace.file.Elsewhere(source).Text()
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

func (e *engine) newEvaluator(o evaluatorOptions) (*shield.Evaluator, error) {
	if o.Model == "" {
		return nil, errors.New("shield.evaluator.model is not set")
	}
	v := &e.daemon.evaluator
	v.saving.Lock()
	defer v.saving.Unlock()
	var spent shield.Spending
	data, err := e.state().ReadFile(spendingName)
	if err == nil {
		err = json.Unmarshal(data, &spent)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the day's spending is unknown: remove %s to start from 0 (%w)", filepath.Join(e.statePath(), spendingName), err)
	}
	return shield.NewEvaluator(shield.EvaluatorOptions{
		URL: o.URL, Key: o.Key, Model: o.Model, Root: o.Root, Timeout: o.Timeout, PerMinute: o.PerMinute, PerDay: o.PerDay, Spent: spent,
		Save: func(spent shield.Spending) error {
			v.saving.Lock()
			defer v.saving.Unlock()
			data, _ := json.Marshal(spent)
			return atomicfile.Write(e.state(), spendingName, data)
		},
	})
}
