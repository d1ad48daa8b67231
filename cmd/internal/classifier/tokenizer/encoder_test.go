//go:build classifier

package tokenizer

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEncodersIDs(t *testing.T) {
	checkIDs(t, filepath.Join(os.Getenv("PARALLAX_TEST_CLASSIFIER"), "model", "tokenizer.json"), "testdata/minilm-ids.json")
}
