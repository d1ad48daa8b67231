package install

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallax/cmd/internal/classifier/layout"
)

const (
	encoder  = "Xenova/all-MiniLM-L6-v2"
	revision = "751bff37182d3f1213fa05d7196b954e230abad9"
	// stallTimeout is how long a download may go without a byte.
	stallTimeout = 5 * time.Minute
)

// A modelFile has one name when installed, and one in the encoder's repository.
type modelFile struct{ name, remote, sum string }

var modelFiles = []modelFile{
	{layout.Config, layout.Config, layout.ConfigSum},
	{layout.Tokenizer, layout.Tokenizer, layout.TokenizerSum},
	{layout.Graph, "onnx/model_quantized.onnx", layout.GraphSum},
}

func (in installer) model(ctx context.Context) error {
	if in.Model != "" {
		return in.ownModel()
	}
	for _, f := range modelFiles {
		if err := in.encoderFile(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

func (in installer) encoderFile(ctx context.Context, f modelFile) error {
	path := filepath.Join(in.stage, layout.Model, f.name)
	if in.From != "" {
		var places []string
		for _, name := range []string{f.remote, filepath.Base(f.remote), f.name} {
			places = append(places, filepath.Join(in.From, layout.Model, name), filepath.Join(in.From, name))
		}
		if found := firstFile(places...); found != "" {
			in.Step("copying " + found)
			return copyFile(path, found, f.sum)
		}
	}
	if copyFile(path, filepath.Join(in.Dir, layout.Model, f.name), f.sum) == nil {
		in.Step("keeping the encoder's " + f.name)
		return nil
	}
	if in.From != "" {
		return failure("it is "+f.remote+" of "+encoder+" on Hugging Face", "%s lacks %s", in.From, filepath.Join(layout.Model, f.name))
	}
	in.Step("downloading " + f.remote + " of " + encoder)
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	return in.download(ctx, path, hub+"/"+encoder+"/resolve/"+revision+"/"+f.remote, f.sum)
}

// ownModel takes each file from beside the graph, where exports put it, or else from the folder's top.
func (in installer) ownModel() error {
	in.Step("copying the model in " + in.Model)
	home := in.Model
	if firstFile(filepath.Join(home, layout.Graph)) == "" {
		home = filepath.Join(home, "onnx")
	}
	for _, name := range []string{layout.Graph, layout.Tokenizer, layout.Config, layout.Graph + "_data", layout.Graph + ".data"} {
		found := firstFile(filepath.Join(home, name), filepath.Join(in.Model, name))
		if found == "" && strings.HasSuffix(name, "data") { // only a large model has its weights in a separate file
			continue
		} else if found == "" {
			return failure("a model's folder holds model.onnx, tokenizer.json and config.json", "%s lacks %s", in.Model, name)
		}
		if err := copyFile(filepath.Join(in.stage, layout.Model, name), found, ""); err != nil {
			return err
		}
	}
	return nil
}

func (in installer) download(ctx context.Context, path, url, sum string) error {
	const hint = "HF_ENDPOINT names a mirror; without a network, use --from DIR"
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTimeout, func() { cancel(errors.New("the download has stalled")) })
	defer stalled.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return failure(hint, "cannot download the encoder: %v", err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return failure(hint, "cannot download the encoder: %v", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return failure(hint, "cannot download %s: %s", url, response.Status)
	}
	var done int64
	return save(path, io.TeeReader(response.Body, counter(func(n int) {
		stalled.Reset(stallTimeout)
		done += int64(n)
		in.Progress(filepath.Base(path), done, response.ContentLength)
	})), url, sum)
}

// A counter is told how much is written to it.
type counter func(int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}
