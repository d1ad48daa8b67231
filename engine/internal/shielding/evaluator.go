package shielding

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"parallax/engine/internal/config"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/workspace"
	"parallax/internal/atomicfile"
	"parallax/shield"
)

// spendingName is a file of the state directory with the day's requests to Tier 2.
const spendingName = "spending.json"

// An evaluator is Tier 2 as the settings have it.
type evaluator struct {
	workspace *workspace.Workspace
	current   *shield.Evaluator // nil if it is off
	options   evaluatorOptions
	problem   string     // why it is off, although it is configured
	saving    sync.Mutex // one that has been replaced may still be at work
}

type evaluatorOptions struct {
	config.Evaluator
	Key, Root string
}

// refresh keeps the evaluator, and so its count of the last minute, unless its settings changed.
func (v *evaluator) refresh(files workspace.Files, settings config.Evaluator) error {
	options := evaluatorOptions{Evaluator: settings, Root: files.Dir}
	if options.URL == "" {
		v.current, v.options, v.problem = nil, options, ""
		return nil
	}
	var err error
	if options.Key, err = readKey(files, options.Endpoint); err != nil {
		v.current = nil
	} else if v.current == nil || options != v.options {
		v.current, err = v.create(options)
	}
	before := v.problem
	v.options, v.problem = options, fit.Error(err)
	if err == nil || v.problem == before {
		return nil
	}
	return v.workspace.Log.Record(pipeline.Down(2, v.problem))
}

func (v *evaluator) create(o evaluatorOptions) (*shield.Evaluator, error) {
	if o.Model == "" {
		return nil, errors.New("shield.evaluator.model is not set")
	}
	v.saving.Lock()
	defer v.saving.Unlock()
	var spent shield.Spending
	data, err := v.workspace.State.Root().ReadFile(spendingName)
	if err == nil {
		err = json.Unmarshal(data, &spent)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the day's spending is unknown: remove %s to start from 0 (%w)", filepath.Join(v.workspace.State.Path(), spendingName), err)
	}
	return shield.NewEvaluator(shield.EvaluatorOptions{
		URL: o.URL, Key: o.Key, Model: o.Model, Root: o.Root, Timeout: o.Timeout, PerMinute: o.PerMinute, PerDay: o.PerDay, Spent: spent,
		Save: func(spent shield.Spending) error {
			v.saving.Lock()
			defer v.saving.Unlock()
			data, _ := json.Marshal(spent)
			return atomicfile.Write(v.workspace.State.Root(), spendingName, data)
		},
	})
}
