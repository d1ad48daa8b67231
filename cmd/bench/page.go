package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"parallax/cmd/internal/chromium"
)

// pageTime opens one large step in a browser, and looks for a file in it.
func pageTime(b *bench) error {
	files := b.size(100_000, 2_000)
	times := timings{}
	var stages []pageStage
	err := b.inFolder(func(dir string) error {
		if err := populate(b, filepath.Join(dir, "tree"), files, "old\n"); err != nil {
			return err
		}
		return b.mounted(dir, func() error {
			id, err := b.inSnapshot(dir, rewriteTree)
			if err == nil {
				err = b.awaitRest(dir) // a link would expire meanwhile
			}
			stages = pageStages(id, files)
			for run := 0; run < b.runs && err == nil; run++ {
				err = timePage(b, dir, stages, times)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	results := table{{"page, with a step of " + humanize.Comma(int64(files)) + " files", "first time", "median"}}
	for _, stage := range stages {
		results.add(stage.name, milliseconds(times[stage.name][0]), milliseconds(median(times[stage.name])))
	}
	return results.print()
}

// A pageStage lasts from the end of the one before it until the page shows a text.
type pageStage struct {
	name           string
	script         string // with which it begins
	selector, text string
}

func pageStages(id string, files int) []pageStage {
	last := "/" + strconv.Itoa(files-1)
	search := fmt.Sprintf(`(e => { e.value = %q; e.dispatchEvent(new Event("input")) })(document.querySelector(".find"))`, last)
	return []pageStage{
		{"load the page, and sign in", "", ".author", "modified"},
		{"open the step, with its counts and places", fmt.Sprintf(`location.hash = "step=%s"`, id), "#about .extent", humanize.Comma(int64(files)) + " modified"},
		{"then list its files", "", ".summary", humanize.Comma(int64(files)) + " files"},
		{"then show the first patches", "", ".line.good", "new"},
		{"find one file", search, ".file .name", last},
		{"then show its patch", "", ".line.good", "new"},
	}
}

// prepareBrowser returns a link that signs in. The browser has then finished its own start, and holds nothing of the page.
func prepareBrowser(b *bench, dir string, browser *chromium.Browser) (string, error) {
	var ui struct{ URL, API string }
	output, err := b.command(dir, b.parallax, "ui", "--json")
	if err == nil {
		err = errors.Join(json.Unmarshal([]byte(output), &ui), browser.NewTab())
	}
	if err == nil {
		err = browser.Call("Page.navigate", chromium.Params{"url": ui.API + "/"}, nil)
	}
	if err == nil {
		err = browser.Until(`document.body.innerText.includes("no route")`)
	}
	if err == nil {
		err = b.awaitRest(dir)
	}
	return ui.URL, err
}

func timePage(b *bench, dir string, stages []pageStage, times timings) error {
	browser, err := chromium.Start(b.scratch, b.env)
	if err != nil {
		return err
	}
	defer browser.Close()
	link, err := prepareBrowser(b, dir, browser)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := browser.Call("Page.navigate", chromium.Params{"url": link}, nil); err != nil {
		return err
	}
	for _, stage := range stages {
		browser.Eval(stage.script)
		if err := browser.Until("!!" + chromium.Element(stage.selector, stage.text)); err != nil {
			return err
		}
		times[stage.name] = append(times[stage.name], time.Since(start))
		start = time.Now()
	}
	return nil
}
