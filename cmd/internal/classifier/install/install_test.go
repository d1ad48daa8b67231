package install

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parallax/cmd/internal/classifier/layout"
)

func options(t *testing.T) Options {
	return Options{Dir: filepath.Join(t.TempDir(), "classifier"), Step: func(string) {}, Progress: func(string, int64, int64) {}}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestFailureLeavesTheOldInstallation(t *testing.T) {
	o := options(t)
	old := filepath.Join(o.Dir, layout.Program)
	write(t, old, "old")
	fails := func(want string) {
		t.Helper()
		_, err := Run(t.Context(), o)
		wantError(t, err, want)
		if text, _ := os.ReadFile(old); string(text) != "old" {
			t.Errorf("the old program is now %q", text)
		}
		if _, err := os.Stat(o.Dir + ".new"); err == nil {
			t.Error("the staging folder is left")
		}
	}
	o.From = filepath.Join(t.TempDir(), "from")
	fails("is not a folder")
	write(t, filepath.Join(o.From, layout.Program), "new")
	fails("has neither libonnxruntime.so")
	write(t, filepath.Join(o.From, layout.Runtime), "damaged")
	fails("wrong checksum")
	held, err := lock(o.Dir + ".lock")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	fails("cannot lock")
}

func TestDownload(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/"+encoder+"/resolve/"+revision+"/") {
		case "whole":
			fmt.Fprint(w, "weights")
		case "other":
			fmt.Fprint(w, "weighty")
		case "short":
			w.Header().Set("Content-Length", "7")
			fmt.Fprint(w, "wei")
		default:
			http.NotFound(w, r)
		}
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	in := installer{options(t), t.TempDir()}
	path := filepath.Join(in.stage, layout.Model, "file")
	write(t, path, "")
	var progress string
	in.Progress = func(name string, done, total int64) { progress = fmt.Sprint(name, " ", done, total) }
	get := func(remote string) error {
		return in.encoderFile(t.Context(), modelFile{"file", remote, fmt.Sprintf("%x", sha256.Sum256([]byte("weights")))})
	}
	wantError(t, get("other"), "wrong checksum")
	wantError(t, get("short"), "unexpected EOF")
	wantError(t, get("absent"), "404")
	err := get("whole")
	if text, _ := os.ReadFile(path); err != nil || string(text) != "weights" || progress != "file 7 7" {
		t.Errorf("got %q, progress %q, %v", text, progress, err)
	}
	in.From = t.TempDir()
	wantError(t, get("whole"), "lacks model/file")
	write(t, filepath.Join(in.Dir, layout.Model, "file"), "weights")
	if err := get("absent"); err != nil {
		t.Errorf("the installed file was not kept: %v", err)
	}
}
