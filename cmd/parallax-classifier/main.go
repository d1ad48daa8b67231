//go:build cgo

// Command parallax-classifier is the sidecar that looks for prompt injection with a model.
// It is apart from parallax because ONNX Runtime needs cgo, and cannot share a program with Landlock.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"parallax/cmd/internal/classifier/layout"
	"parallax/cmd/internal/classifier/model"
	"parallax/cmd/internal/classifier/server"
)

func main() {
	address := flag.String("listen", "localhost:8090", "a loopback HOST:PORT, unix:PATH, or fd:N for an inherited socket")
	library := flag.String("runtime", "", "ONNX Runtime's `library` (default: "+layout.Runtime+" beside this program)")
	folder := flag.String("model", "", "the model's `folder` (default: "+layout.Model+" beside this program)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "parallax-classifier: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*address, *library, *folder); err != nil {
		fmt.Fprintln(os.Stderr, "parallax-classifier:", err)
		os.Exit(1)
	}
}

func run(address, library, folder string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if library == "" {
		library = filepath.Join(filepath.Dir(self), layout.Runtime)
	}
	if folder == "" {
		folder = filepath.Join(filepath.Dir(self), layout.Model)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	listener, err := server.Listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()

	var handler server.Handler
	failed := make(chan error, 2)
	go func() {
		failed <- (&http.Server{Handler: &handler, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
	}()
	go func() {
		scorer, err := model.Load(library, folder)
		if err != nil {
			failed <- err
			return
		}
		handler.Ready(scorer)
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
