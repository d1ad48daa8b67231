package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	parallax "parallax/cmd/internal/cli"
)

func manPage(version string, date time.Time) string {
	app := parallax.Tree()
	var page roff
	page.request(`TH PARALLAX 1 %s "parallax %s"`, date.UTC().Format(time.DateOnly), version)
	page.request("nh\n.ad l")
	page.request("SH NAME")
	page.text(app.Name + " - " + app.Usage)
	page.request("SH SYNOPSIS")
	page.text(app.UsageText)
	page.request("SH DESCRIPTION")
	page.text(`parallax mounts a filesystem over a project, and saves what each change is about to destroy.
Each command becomes a snapshot that you can undo, and a hash-chained audit log records them all.`)
	page.description(app.Description)
	page.request("SH OPTIONS")
	page.flags(append(app.VisibleFlags(), cli.HelpFlag, cli.VersionFlag))
	page.request("SH COMMANDS")
	for _, command := range app.VisibleCommands() {
		page.request("SS")
		page.text(strings.TrimSpace(command.Name + " " + command.ArgsUsage))
		page.text(summary(command))
		page.description(command.Description)
		page.flags(command.VisibleFlags())
	}
	page.request("SH SEE ALSO")
	page.text("The manual in share/doc/parallax, under the prefix where parallax is installed.")
	return page.String()
}

type roff struct{ strings.Builder }

func (r *roff) request(format string, args ...any) { fmt.Fprintf(r, "."+format+"\n", args...) }

// text keeps the characters that a shell needs from becoming typographic ones, or requests.
func (r *roff) text(lines string) {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)
	for line := range strings.SplitSeq(escape.Replace(lines), "\n") {
		if strings.HasPrefix(line, ".") {
			r.WriteString(`\&`)
		}
		r.WriteString(line + "\n")
	}
}

func (r *roff) description(text string) {
	for _, paragraph := range paragraphs(text) {
		r.request("PP")
		if !isExample(paragraph) {
			r.text(paragraph)
			continue
		}
		r.request("nf")
		r.text(paragraph)
		r.request("fi")
	}
}

func (r *roff) flags(flags []cli.Flag) {
	for _, flag := range flags {
		names, usage := describe(flag)
		r.request("TP\n.B")
		r.text(names)
		r.text(usage)
	}
}
