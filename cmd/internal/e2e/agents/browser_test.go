//go:build page

package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallax/cmd/internal/chromium"
)

// A browser fails the test on any error, and on any exception in the page.
type browser struct {
	*chromium.Browser
	w shielded

	complaints []string // exceptions, and breaches of the content policy
	expected   string   // in those that do not count
	requested  []string
}

func (w shielded) browser() *browser {
	w.t.Helper()
	started, err := chromium.Start(w.Scratch, w.Env)
	w.Check(err)
	b := &browser{Browser: started, w: w}
	b.Hear = b.hear
	w.t.Cleanup(func() {
		if w.t.Failed() {
			b.picture("failed-" + w.t.Name())
		}
		b.Close()
		for _, complaint := range b.complaints {
			w.t.Errorf("the browser complained: %s", complaint)
		}
	})
	b.newTab()
	return b
}

func (b *browser) newTab() {
	b.w.t.Helper()
	b.w.Check(b.NewTab())
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", fields{"enabled": true})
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

func (b *browser) call(method string, params fields) {
	b.w.t.Helper()
	b.w.Check(b.Call(method, params, nil))
}

func (b *browser) visit(url string) { b.call("Page.navigate", fields{"url": url}) }

// reload returns once the old page has gone.
func (b *browser) reload() {
	b.eval("window.old = true; location.reload()")
	b.until("!window.old")
}

func (b *browser) resize(width, height int) { b.w.Check(b.Resize(width, height)) }

func (b *browser) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}})
}

func (b *browser) eval(expression string) any { return b.Eval(expression) }

// until waits for an expression to be true.
func (b *browser) until(format string, args ...any) {
	b.w.t.Helper()
	b.w.Check(b.Until(fmt.Sprintf(format, args...)))
	b.w.Status() // which the harness counts as progress
}

var element = chromium.Element

// sees waits for an element to be where it can be seen without scrolling.
func (b *browser) sees(selector, text string) {
	b.w.t.Helper()
	b.until(`(e => { const r = e.getBoundingClientRect(); return e.contains(document.elementFromPoint(r.x + r.width/2, r.y + r.height/2)) })(%s)`, element(selector, text))
}

func (b *browser) shows(selector, text string) {
	b.w.t.Helper()
	b.until("!!%s", element(selector, text))
}

func (b *browser) lacks(selector, text string) {
	b.w.t.Helper()
	b.until("!%s", element(selector, text))
}

// click uses the mouse, so it fails on what is covered. The page may move between the aim and the
// click, so one that would hit anything else is stopped, and made again.
func (b *browser) click(selector, text string) {
	b.w.t.Helper()
	const aim = `(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); window.at = [r.x + r.width/2, r.y + r.height/2];
		if (e.disabled || e.ariaDisabled == "true" || !e.contains(document.elementFromPoint(...at))) return false;
		window.missed = false; window.pressed = false;
		const guard = (event) => {
			if (event.type == "mousedown") pressed = e.contains(event.target) && e.matches(".step");
			if (pressed || e.contains(event.target)) return;
			missed = true; event.preventDefault(); event.stopPropagation() };
		window.guarding = new AbortController();
		for (const type of ["mousedown", "mouseup", "click"]) addEventListener(type, guard, {capture: true, signal: guarding.signal});
		return true })(%s)`
	for missed := true; missed; missed = b.eval("guarding.abort(), missed") == true {
		b.until(aim, element(selector, text))
		at := b.eval("at").([]any)
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			b.call("Input.dispatchMouseEvent", fields{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1})
		}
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
		b.call("Input.dispatchKeyEvent", event)
		event["type"] = "keyUp"
		b.call("Input.dispatchKeyEvent", event)
	}
}

func (b *browser) write(text string) { b.press(strings.Split(text, "")...) }

// picture takes a screenshot, if a flag asks for them.
func (b *browser) picture(name string) {
	var reply struct{ Data []byte }
	if *pagePictures != "" && b.Call("Page.captureScreenshot", nil, &reply) == nil {
		b.w.Check(os.WriteFile(filepath.Join(*pagePictures, name+".png"), reply.Data, 0o644))
	}
}
