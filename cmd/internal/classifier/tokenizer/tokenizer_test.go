package tokenizer

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var folders = flag.String("tokenizers", "testdata/*/tokenizer.json", "a `pattern` of tokenizers, each with an ids.json from train/fixtures.py beside it")

func TestReferenceIDs(t *testing.T) {
	paths, err := filepath.Glob(*folders)
	if len(paths) == 0 {
		t.Fatal("no tokenizers:", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			checkIDs(t, path, filepath.Join(filepath.Dir(path), "ids.json"))
		})
	}
}

func checkIDs(t *testing.T, path, golden string) {
	tokenizer, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Text string
		IDs  []int64
	}
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, c := range cases {
		if got := tokenizer.Frame(tokenizer.Encode(c.Text)); !slices.Equal(got, c.IDs) {
			t.Errorf("%+q:\n got %v\nwant %v", c.Text, got, c.IDs)
		}
	}
}

func TestRefusesWhatItLacks(t *testing.T) {
	const model = `"model":{"type":"Unigram","unk_id":0,"vocab":[["a",0]]}`
	for file, want := range map[string]string{
		`{"model":{"type":"BPE"}}`:                                                          `"BPE" is not supported`,
		`{"model":{"type":"Unigram","unk_id":0,"vocab":[[1,2]]}}`:                           "entry 0",
		`{"model":{"type":"WordPiece","unk_token":"?","vocab":{}}}`:                         "unk_token",
		`{"normalizer":{"type":"Nmt"},` + model + `}`:                                       `"Nmt" is not supported`,
		`{"normalizer":{"type":"Precompiled","precompiled_charsmap":"AAAA"},` + model + `}`: "cut short",
		`{"pre_tokenizer":{"type":"ByteLevel"},` + model + `}`:                              `"ByteLevel" is not supported`,
		`{"post_processor":{"type":"BertProcessing"},` + model + `}`:                        "cls or sep",
	} {
		if _, err := parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
