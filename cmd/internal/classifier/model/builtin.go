//go:build cgo

package model

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/segment"
	"parallax/cmd/internal/classifier/tokenizer"
)

var (
	// segmentHead turns the encoder's states into one vector. It is no graph by itself: protobuf
	// merges messages that follow each other, so at the end of the encoder's file it extends that graph.
	//go:embed weights/segment.onnx
	segmentHead []byte
	// contextHead turns the vectors of a text's segments into a logit for each.
	//go:embed weights/context.onnx
	contextHead []byte
)

// builtin is the default model. It reads each segment alone, and then judges it among its neighbours.
type builtin struct {
	tokenizer        *tokenizer.Tokenizer
	segment, context *session
}

func loadBuiltin(folder string, t *tokenizer.Tokenizer) (*builtin, error) {
	if _, err := readPinned(folder, layout.Tokenizer, layout.TokenizerSum); err != nil {
		return nil, err
	}
	encoder, err := readPinned(folder, layout.Graph, layout.GraphSum)
	if err != nil {
		return nil, err
	}
	open := func(graph []byte, output string, inputs ...string) (*session, error) {
		// Segments are too short to gain from more threads.
		return newSession(inputs, 1, func(o *ort.SessionOptions) (*ort.DynamicAdvancedSession, error) {
			return ort.NewDynamicAdvancedSessionWithONNXData(graph, inputs, []string{output}, o)
		})
	}
	b := &builtin{tokenizer: t}
	if b.segment, err = open(append(encoder, segmentHead...), "vector", inputIDs, inputMask, inputTypes); err != nil {
		return nil, err
	}
	b.context, err = open(contextHead, "logits", "vectors")
	return b, err
}

func readPinned(folder, name, sum string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(folder, name))
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != sum {
		err = fmt.Errorf("%s has no id2label, as a classifier's does, and %s is not the default encoder's; %s", layout.Config, name, setupHint)
	}
	return data, err
}

func (b *builtin) Score(ctx context.Context, text string) (float64, error) {
	segments := segment.Split(text, b.tokenizer.Encode)
	if len(segments) == 0 {
		return 0, nil
	}
	var vectors []float32
	seen := map[string][]float32{} // logs and code repeat themselves
	for _, ids := range segments {
		key := fmt.Sprint(ids)
		if seen[key] == nil {
			vector, err := b.segment.read(ctx, b.tokenizer.Frame(ids))
			if err != nil {
				return 0, err
			}
			seen[key] = vector
		}
		vectors = append(vectors, seen[key]...)
	}
	logits, err := run(ctx, b.context, ort.NewShape(int64(len(segments)), int64(len(vectors)/len(segments))), vectors)
	if err != nil {
		return 0, err
	}
	return 1 / (1 + math.Exp(-float64(slices.Max(logits)))), nil
}
