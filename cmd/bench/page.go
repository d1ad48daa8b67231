package main

import (
	"encoding/json"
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
	stages := pageStages(files)
	err := b.inFolder(func(dir string) error {
		if err := populate(b, filepath.Join(dir, "tree"), files, "old\n"); err != nil {
			return err
		}
		return b.mounted(dir, func() error {
			id, err := b.inSnapshot(dir, rewriteTree)
			for run := 0; run < b.runs && err == nil; run++ {
				err = timePage(b, dir, id, stages, times)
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
	typed          string // into the search, as it begins
	selector, text string
}

func pageStages(files int) []pageStage {
	last := "/" + strconv.Itoa(files-1)
	return []pageStage{
		{"open the step, with its counts and places", "", "#about .extent", humanize.Comma(int64(files)) + " modified"},
		{"then list its files", "", ".summary", humanize.Comma(int64(files)) + " files"},
		{"then show the first patches", "", ".line.good", "new"},
		{"find one file", last, ".file .name", last},
		{"then show its patch", "", ".line.good", "new"},
	}
}

// timePage starts from a new browser, which has loaded nothing.
func timePage(b *bench, dir, id string, stages []pageStage, times timings) error {
	browser, err := chromium.Start(b.scratch, append([]string{"HOME=" + b.scratch}, b.env...))
	if err != nil {
		return err
	}
	defer browser.Close()
	var ui struct{ URL string }
	output, err := b.command(dir, b.parallax, "ui", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(output), &ui)
	}
	if err == nil {
		err = browser.NewTab()
	}
	if err == nil {
		err = b.awaitRest(dir)
	}
	if err != nil {
		return err
	}
	start := time.Now()
	if err := browser.Call("Page.navigate", chromium.Params{"url": ui.URL + "&step=" + id}, nil); err != nil {
		return err
	}
	for _, stage := range stages {
		if stage.typed != "" {
			browser.Eval(fmt.Sprintf(`(e => { e.value = %q; e.dispatchEvent(new Event("input")) })(document.querySelector(".find"))`, stage.typed))
		}
		if err := browser.Until("!!" + chromium.Element(stage.selector, stage.text)); err != nil {
			return err
		}
		times[stage.name] = append(times[stage.name], time.Since(start))
		start = time.Now()
	}
	return nil
}
