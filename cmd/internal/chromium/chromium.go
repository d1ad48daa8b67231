// Package chromium drives headless Chromium over its DevTools pipe, for the tests and the benchmark of the page.
package chromium

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Patience is how long a reply or a condition may take, on a machine that is overloaded.
const Patience = 100 * time.Second

// Params are those of a command of the DevTools protocol.
type Params = map[string]any

// A Browser is not safe for concurrent use.
type Browser struct {
	// Tab is the one that commands go to.
	Tab string
	// Hear is told of the events that come while a command waits for its reply.
	Hear func(event string, params json.RawMessage)

	process  *exec.Cmd
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
}

// Start runs the chromium on the PATH, with a new profile in a folder. It can reach only loopback.
func Start(scratch string, env []string) (*Browser, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf(`%w; ".ci/packages page" installs it`, err)
	}
	profile, err := os.MkdirTemp(scratch, "browser")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--no-startup-window", "--disable-extensions", "--disable-component-extensions-with-background-pages", "--disable-software-rasterizer",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 { // for whom it would not start otherwise
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = scratch, env, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	b, err := connect(cmd)
	if err != nil {
		return nil, err
	}
	if err := b.Call("Browser.getVersion", nil, nil); err != nil {
		b.Close()
		return nil, fmt.Errorf("chromium did not start: %w\n%s", err, &stderr)
	}
	return b, nil
}

func connect(cmd *exec.Cmd) (*Browser, error) {
	theirIn, commands, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	replies, theirOut, err := os.Pipe()
	if err == nil {
		defer theirOut.Close()
		cmd.ExtraFiles = []*os.File{theirIn, theirOut}
		err = cmd.Start()
	}
	if err != nil {
		_, _ = commands.Close(), replies.Close()
		return nil, err
	}
	return &Browser{Hear: func(string, json.RawMessage) {}, process: cmd, commands: commands, replies: replies, reader: bufio.NewReader(replies)}, nil
}

// Close ends all its processes, which have a group of their own.
func (b *Browser) Close() {
	_ = syscall.Kill(-b.process.Process.Pid, syscall.SIGKILL)
	_, _, _ = b.process.Wait(), b.commands.Close(), b.replies.Close()
}

// NewTab opens an empty tab, and makes it the Tab.
func (b *Browser) NewTab() error {
	var tab struct{ TargetID, SessionID string }
	b.Tab = ""
	err := b.Call("Target.createTarget", Params{"url": "about:blank"}, &tab)
	if err == nil {
		err = b.Call("Target.attachToTarget", Params{"targetId": tab.TargetID, "flatten": true}, &tab)
	}
	if err != nil {
		return err
	}
	b.Tab = tab.SessionID
	return b.Resize(1360, 850)
}

// Resize sets the size of the window, in CSS pixels.
func (b *Browser) Resize(width, height int) error {
	return b.Call("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Call sends a command, and decodes its reply into result, unless that is nil.
func (b *Browser) Call(method string, params Params, result any) error {
	b.calls++
	text, err := json.Marshal(struct {
		ID     int    `json:"id"`
		Method string `json:"method"`
		Params Params `json:"params,omitempty"`
		Tab    string `json:"sessionId,omitempty"`
	}{b.calls, method, params, b.Tab})
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	_ = b.replies.SetReadDeadline(time.Now().Add(Patience)) // a pipe takes one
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
			b.Hear(message.Method, message.Params)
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

// Eval returns nil if the expression throws, or the tab is between two pages.
func (b *Browser) Eval(expression string) any {
	var reply struct{ Result struct{ Value any } }
	_ = b.Call("Runtime.evaluate", Params{"expression": expression, "returnByValue": true}, &reply)
	return reply.Result.Value
}

// Until waits for an expression to be true.
func (b *Browser) Until(expression string) error {
	for deadline := time.Now().Add(Patience); b.Eval(expression) != true; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("never true: %s\nThe page at %v says:\n%v", expression, b.Eval("location.hash"), b.Eval("document.body.innerText"))
		}
	}
	return nil
}

// Element is an expression for the first element on show that matches a selector and holds a text.
func Element(selector, text string) string {
	both, _ := json.Marshal([]string{selector, text}) // strings always can be
	return fmt.Sprintf("(([selector, text]) => [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.textContent.includes(text)))(%s)", both)
}
