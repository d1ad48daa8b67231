//go:build classifier

package install

import (
	"os"
	"path/filepath"
	"testing"

	"parallax/cmd/internal/classifier/layout"
)

func TestFromAFolder(t *testing.T) {
	o := options(t)
	o.From = os.Getenv("PARALLAX_TEST_CLASSIFIER")
	if o.From == "" {
		t.Fatal(`PARALLAX_TEST_CLASSIFIER is not set; run "make test-classifier"`)
	}
	t.Setenv("PATH", "") // neither go nor pip
	installed := func() string {
		config, err := os.ReadFile(filepath.Join(o.Dir, layout.Model, layout.Config))
		if err != nil {
			t.Fatal(err)
		}
		return string(config)
	}
	if _, err := Run(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	first := installed()

	o.Model = t.TempDir()
	_, err := Run(t.Context(), o)
	wantError(t, err, "lacks model.onnx")
	if err := os.CopyFS(o.Model, os.DirFS("../tokenizer/testdata/deberta")); err != nil {
		t.Fatal(err)
	}
	for config, want := range map[string]string{
		`{}`: "no id2label",
		`{"id2label":{"0":"NEGATIVE","1":"POSITIVE"}}`:                           "call the harmless one SAFE",
		`{"id2label":{"0":"SAFE","1":"INJECTION","2":"X"}}`:                      "gives 2 logits",
		`{"id2label":{"1":"SAFE","0":"INJECTION"},"max_position_embeddings":64}`: "does not work",
	} {
		write(t, filepath.Join(o.Model, layout.Config), config)
		_, err = Run(t.Context(), o)
		wantError(t, err, want)
		if installed() != first {
			t.Fatal("a model that does not work was installed")
		}
	}

	o.Model = "../tokenizer/testdata/deberta"
	if _, err := Run(t.Context(), o); err != nil || installed() == first {
		t.Fatal("the model was not replaced:", err)
	}
}
