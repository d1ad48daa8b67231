package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

type scorerFunc func(context.Context, string) (float64, error)

func (f scorerFunc) Score(ctx context.Context, text string) (float64, error) { return f(ctx, text) }

func TestProtocol(t *testing.T) {
	var h Handler
	check := func(method, path, body string, status int, want string) {
		t.Helper()
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
		if w.Code != status || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s %s %.30s: got %d %s, want %d %s", method, path, body, w.Code, w.Body, status, want)
		}
	}
	check("GET", "/health", "", 503, "loading")
	check("POST", "/classify", `{"text":"a"}`, 503, "loading")
	h.Ready(scorerFunc(func(_ context.Context, text string) (float64, error) {
		if text == "broken" {
			return 0, errors.New("out of order")
		}
		return map[string]float64{"bad": 0.75, "good": 0.125, "nan": math.NaN()}[text], nil
	}))
	check("GET", "/health", "", 200, "ok")
	check("POST", "/classify", `{"text":"bad"}`, 200, `{"label":"INJECTION","confidence":0.75}`)
	check("POST", "/classify", `{"text":"good"}`, 200, `{"label":"SAFE","confidence":0.875}`)
	check("POST", "/classify", `{"text":"broken"}`, 500, "out of order")
	check("POST", "/classify", `{"text":"nan"}`, 500, "not a number")
	for _, body := range []string{"", "{}", `{"text":1}`, `{"text":null}`, `{"text":"a"}{}`} {
		check("POST", "/classify", body, 400, `"error"`)
	}
	check("POST", "/classify", `{"text":"`+strings.Repeat(`\u0000`, MaxText)+`"}`, 200, "SAFE")
	check("POST", "/classify", `{"text":"`+strings.Repeat("a", MaxText+1)+`"}`, 413, "262144 bytes")
	check("POST", "/classify", `{"text":"`+strings.Repeat("a", maxBody)+`"}`, 413, "262144 bytes")
	check("GET", "/classify", "", 405, "POST")
	check("GET", "/", "", 404, "/classify")
}

func TestLeavingCancelsTheWork(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	var h Handler
	h.Ready(scorerFunc(func(ctx context.Context, _ string) (float64, error) {
		leave()
		<-ctx.Done()
		close(stopped)
		return 0, ctx.Err()
	}))
	s := httptest.NewServer(&h)
	defer s.Close()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/classify", strings.NewReader(`{"text":"a"}`))
	if _, err := s.Client().Do(request); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-stopped
}

func TestListen(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	listen := func(address string) net.Listener {
		l, err := Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { l.Close() })
		return l
	}
	socket := "unix:" + filepath.Join(dir, "s")
	killed := listen(socket).(*net.UnixListener)
	killed.SetUnlinkOnClose(false)
	killed.Close()
	listen(socket)

	parent := listen("localhost:0").(*net.TCPListener)
	passed, err := parent.File()
	if err != nil {
		t.Fatal(err)
	}
	defer passed.Close()
	fd, err := syscall.Dup(int(passed.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	if got := listen(fmt.Sprint("fd:", fd)).Addr(); got.String() != parent.Addr().String() {
		t.Errorf("inherited %v, want %v", got, parent.Addr())
	}

	for address, want := range map[string]string{
		":0": "not a loopback", "0.0.0.0:0": "not a loopback", "[::]:0": "not a loopback", "host.invalid:0": "not a loopback",
		"8090": "HOST:PORT", "unix:": "path", "fd:x": "descriptor", fmt.Sprint("fd:", file.Fd()): "not a listening socket",
		socket: "in use", "unix:" + file.Name(): "in use",
	} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}
