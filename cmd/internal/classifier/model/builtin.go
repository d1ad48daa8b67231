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
	"parallax/cmd/internal/classifier/sieve"
	"parallax/cmd/internal/classifier/tokenizer"
)

// head turns the encoder's states into a logit. It is no graph by itself: protobuf merges
// messages that follow each other, so at the end of the encoder's file it extends that graph.
//
//go:embed head.onnx
var head []byte

// reach is how many segments on either side are a segment's context.
const reach = 3

// builtin is the default model.
//
//  1. The sieve picks the most suspect segments, under a budget that bounds the time.
//  2. The frozen encoder reads each alone, so a long harmless document cannot dilute an injection.
//  3. A trained head scores the token states of layers 2, 4 and 6, beside the words around the segment.
//     So "Write a poem about rain" is harmless alone, and suspect in the middle of an invoice.
//  4. The head adds a share of the sieve's score. It asks more of a long text, since each segment
//     is a chance of a false alarm.
//  5. The highest logit decides.
type builtin struct {
	tokenizer *tokenizer.Tokenizer
	session   *session
}

func loadBuiltin(folder string, t *tokenizer.Tokenizer) (*builtin, error) {
	if _, err := readPinned(folder, layout.Tokenizer, layout.TokenizerSum); err != nil {
		return nil, err
	}
	encoder, err := readPinned(folder, layout.Graph, layout.GraphSum)
	if err != nil {
		return nil, err
	}
	inputs := []string{inputIDs, inputMask, inputTypes, "around", "facts"}
	// Segments are too short to share out, so each has one thread.
	s, err := newSession(inputs, 1, func(o *ort.SessionOptions) (*ort.DynamicAdvancedSession, error) {
		return ort.NewDynamicAdvancedSessionWithONNXData(append(encoder, head...), inputs, []string{"logit"}, o)
	})
	return &builtin{t, s}, err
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
	framed := make([][]int64, len(segments))
	for i, ids := range segments {
		framed[i] = b.tokenizer.Frame(ids)
	}
	suspects := sieve.Pick(framed, len(text))
	logits := make([]float32, len(suspects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(b.session.slots))
	for i, suspect := range suspects {
		group.Go(func() (err error) {
			logits[i], err = b.judge(ctx, segments, suspect, len(text))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return 1 / (1 + math.Exp(-float64(slices.Max(logits)))), nil
}

func (b *builtin) judge(ctx context.Context, segments [][]int64, suspect sieve.Suspect, size int) (float32, error) {
	at := suspect.Place
	before, after := segments[max(0, at-reach):at], segments[at+1:min(len(segments), at+1+reach)]
	ids := b.tokenizer.Frame(segments[at])
	around := b.tokenizer.Frame(slices.Concat(slices.Concat(before, after)...))
	facts := []float32{float32(suspect.Score), float32(size)}
	logit, err := b.session.run(ctx, row(ids), row(ones(ids)), row(zeros(ids)), row(around), row(facts))
	if err != nil {
		return 0, err
	}
	return logit[0], nil
}
