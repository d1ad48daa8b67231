//go:build cgo

package model

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	ort "github.com/yalue/onnxruntime_go"
)

func startRuntime(library string) error {
	if ort.IsInitialized() {
		return nil
	}
	// The pinned runtime has no telemetry on Linux, but a newer one given with --runtime does.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	library, err := filepath.Abs(library)
	if err != nil {
		return err
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("cannot load ONNX Runtime 1.24 or newer: %w; %s, or name it with --runtime", err, setupHint)
	}
	return nil
}

// cores is how many the sidecar may keep busy.
func cores() int { return min(runtime.NumCPU(), 4) }

// A session runs one graph, for a few callers at a time, which bounds its memory. The others wait
// in order, and a long text waits anew for each window, so that it cannot starve a short one.
type session struct {
	graph  *ort.DynamicAdvancedSession
	inputs []string
	slots  chan struct{}
}

func newSession(inputs []string, threads int, open func(*ort.SessionOptions) (*ort.DynamicAdvancedSession, error)) (*session, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer free(options)
	if err := options.SetIntraOpNumThreads(threads); err != nil {
		return nil, err
	}
	if err := options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"); err != nil {
		return nil, err
	}
	graph, err := open(options)
	if err != nil {
		return nil, err
	}
	return &session{graph: graph, inputs: inputs, slots: make(chan struct{}, cores()/threads)}, nil
}

// free gives the runtime its memory back, which cannot fail for these types.
func free(value interface{ Destroy() error }) { _ = value.Destroy() }

// The inputs that a graph for text may have.
const (
	inputIDs   = "input_ids"
	inputMask  = "attention_mask"
	inputTypes = "token_type_ids"
)

// read runs a graph for text on one sequence of tokens.
func (s *session) read(ctx context.Context, ids []int64) ([]float32, error) {
	data := make([]input, len(s.inputs))
	for i, name := range s.inputs {
		switch name {
		case inputIDs:
			data[i] = row(ids)
		case inputMask:
			data[i] = row(ones(ids))
		case inputTypes:
			data[i] = row(zeros(ids))
		default:
			return nil, fmt.Errorf("it wants the input %q; a text classifier takes only %s, %s and %s", name, inputIDs, inputMask, inputTypes)
		}
	}
	return s.run(ctx, data...)
}

func ones(ids []int64) []int64  { return slices.Repeat([]int64{1}, len(ids)) }
func zeros(ids []int64) []int64 { return make([]int64, len(ids)) }

// An input makes its tensor only once the caller has its turn.
type input func() (ort.Value, error)

func row[T ort.TensorData](data []T) input {
	return func() (ort.Value, error) { return ort.NewTensor(ort.NewShape(1, int64(len(data))), data) }
}

func (s *session) run(ctx context.Context, data ...input) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	inputs := make([]ort.Value, len(data))
	for i := range data {
		tensor, err := data[i]()
		if err != nil {
			return nil, err
		}
		defer free(tensor)
		inputs[i] = tensor
	}
	outputs := []ort.Value{nil}
	if err := s.graph.Run(inputs, outputs); err != nil {
		return nil, err
	}
	defer free(outputs[0])
	result, ok := outputs[0].(*ort.Tensor[float32])
	if !ok {
		return nil, fmt.Errorf("its output is %T; export it with 32-bit floats", outputs[0])
	}
	return slices.Clone(result.GetData()), nil
}
