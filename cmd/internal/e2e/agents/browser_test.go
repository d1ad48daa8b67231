package agents

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A browser is headless Chromium with one tab, driven over its DevTools pipe.
type browser struct {
	w        shielded
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	calls    int

	complaints []string // exceptions, and breaches of the content policy
	expected   string   // in those that do not count
	requested  []string
}

func (w shielded) browser() *browser {
	w.t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		w.t.Fatalf(`%v; ".ci/packages test" installs it`, err)
	}
	b, err := w.startBrowser(program, os.Geteuid() != 0)
	if err != nil && strings.Contains(err.Error(), "sandbox") { // a container may allow it no namespaces
		b, err = w.startBrowser(program, false)
	}
	w.Check(err)
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", fields{"enabled": true}, nil)
	b.resize(1360, 850)
	w.t.Cleanup(func() {
		for _, complaint := range b.complaints {
			w.t.Errorf("the browser complained: %s", complaint)
		}
	})
	return b
}

func (w shielded) startBrowser(program string, sandboxed bool) (*browser, error) {
	profile, err := os.MkdirTemp(w.Scratch, "browser")
	w.Check(err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if !sandboxed {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirIn, commands, err := os.Pipe()
	w.Check(err)
	replies, theirOut, err := os.Pipe()
	w.Check(err)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = w.Scratch, w.Env, &stderr, []*os.File{theirIn, theirOut}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	w.Check(cmd.Start())
	_, _ = theirIn.Close(), theirOut.Close()
	end := func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), commands.Close(), replies.Close()
	}
	b := &browser{w: w, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	if err := b.try("Browser.getVersion", nil, nil); err != nil {
		end()
		return nil, fmt.Errorf("chromium did not start: %w\n%s", err, &stderr)
	}
	w.t.Cleanup(end)
	return b, nil
}

func (b *browser) try(method string, params fields, result any) error {
	b.calls++
	command := fields{"id": b.calls, "method": method}
	if params != nil {
		command["params"] = params
	}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	_ = b.replies.SetReadDeadline(time.Now().Add(time.Minute))
	for err == nil {
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		text, err = b.reader.ReadBytes(0)
		if err == nil {
			err = json.Unmarshal(text[:len(text)-1], &message)
		}
		switch {
		case message.ID != b.calls:
			b.hear(message.Method, message.Params)
		case message.Error != nil:
			return fmt.Errorf("%s: %s", method, message.Error)
		case result != nil:
			return json.Unmarshal(message.Result, result)
		default:
			return nil
		}
	}
	return err
}

func (b *browser) hear(event string, params json.RawMessage) {
	var about struct {
		Entry   struct{ Source, Level string }
		Request struct{ URL string }
	}
	_ = json.Unmarshal(params, &about)
	switch {
	case event == "Network.requestWillBeSent":
		b.requested = append(b.requested, about.Request.URL)
	case event == "Runtime.exceptionThrown", about.Entry.Level == "error" && about.Entry.Source != "network":
		if b.expected == "" || !bytes.Contains(params, []byte(b.expected)) {
			b.complaints = append(b.complaints, string(params))
		}
	}
}

func (b *browser) call(method string, params fields, result any) {
	b.w.t.Helper()
	b.w.Check(b.try(method, params, result))
}

func (b *browser) visit(url string) { b.call("Page.navigate", fields{"url": url}, nil) }

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *browser) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// eval returns nil if the expression throws, or the tab is between two pages.
func (b *browser) eval(format string, args ...any) any {
	var reply struct{ Result struct{ Value any } }
	_ = b.try("Runtime.evaluate", fields{"expression": fmt.Sprintf(format, args...), "returnByValue": true}, &reply)
	return reply.Result.Value
}

// until waits for an expression to be true.
func (b *browser) until(format string, args ...any) {
	b.w.t.Helper()
	for deadline := time.Now().Add(50 * time.Second); b.eval(format, args...) != true; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.w.t.Fatalf("never true: %s\nThe page says:\n%v", fmt.Sprintf(format, args...), b.eval("document.body.innerText"))
		}
	}
	b.w.Status() // which the harness counts as progress
}

// element is an expression for the first element on show that matches a selector and holds a text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

func (b *browser) shows(selector, text string) {
	b.w.t.Helper()
	b.until("!!%s", element(selector, text))
}

func (b *browser) lacks(selector, text string) {
	b.w.t.Helper()
	b.until("!%s", element(selector, text))
}

// click uses the mouse, so it fails on what is covered.
func (b *browser) click(selector, text string) {
	b.w.t.Helper()
	b.until(`(e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect(); window.at = [r.x + r.width/2, r.y + r.height/2];
		return !e.disabled && e.ariaDisabled != "true" && e.contains(document.elementFromPoint(...at)) })(%s)`, element(selector, text))
	at := b.eval("at").([]any)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", fields{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1}, nil)
	}
}

func (b *browser) press(keys ...string) {
	b.w.t.Helper()
	codes := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "ArrowUp": 38, "ArrowDown": 40}
	for _, key := range keys {
		event := fields{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key]}
		if key == "Enter" {
			event["text"] = "\r"
		} else if len(key) == 1 {
			event["text"] = key
		}
		b.call("Input.dispatchKeyEvent", event, nil)
		event["type"] = "keyUp"
		b.call("Input.dispatchKeyEvent", event, nil)
	}
}

func (b *browser) write(text string) { b.press(strings.Split(text, "")...) }

func (b *browser) screenshot(file string) {
	b.w.t.Helper()
	var reply struct{ Data []byte }
	b.call("Page.captureScreenshot", nil, &reply)
	b.w.Check(os.WriteFile(file, reply.Data, 0o644))
}
