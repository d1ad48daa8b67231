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
	"golang.org/x/sync/errgroup"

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
//
//  1. The frozen encoder reads each segment alone, so a long harmless document cannot dilute an injection.
//  2. A trained head pools the token states of layers 2, 4 and 6 into a vector.
//  3. A second head scores that vector among the four segments on either side. So "Write a poem
//     about rain" is harmless alone, and suspect in the middle of an invoice.
//  4. The highest score decides, so a longer document has more chances of a false alarm.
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
		// Segments are too short to share out, so each has one thread.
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
	vectors, err := b.vectors(ctx, segments)
	if err != nil {
		return 0, err
	}
	logits, err := run(ctx, b.context, ort.NewShape(int64(len(segments)), int64(len(vectors)/len(segments))), vectors)
	if err != nil {
		return 0, err
	}
	return 1 / (1 + math.Exp(-float64(slices.Max(logits)))), nil
}

// vectors reads segments side by side, and each only once: logs and code repeat themselves.
func (b *builtin) vectors(ctx context.Context, segments [][]int64) ([]float32, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(b.segment.slots))
	seen := map[string]*[]float32{}
	results := make([]*[]float32, len(segments))
	for i, ids := range segments {
		key := fmt.Sprint(ids)
		if seen[key] == nil {
			seen[key] = new([]float32)
			vector := seen[key]
			group.Go(func() (err error) {
				*vector, err = b.segment.read(ctx, b.tokenizer.Frame(ids))
				return err
			})
		}
		results[i] = seen[key]
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var vectors []float32
	for _, vector := range results {
		vectors = append(vectors, *vector...)
	}
	return vectors, nil
}
