package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// Manual returns the man page. The parallax command never calls it, so the linker leaves it out.
func Manual(version string, date time.Time) string {
	app := newApp()
	var page roff
	page.request(`TH PARALLAX 1 %s "parallax %s"`, date.UTC().Format(time.DateOnly), version)
	page.request("nh\n.ad l")
	page.request("SH NAME")
	page.text(app.Name + " - " + app.Usage)
	page.request("SH SYNOPSIS")
	page.text(app.UsageText)
	page.request("SH DESCRIPTION")
	page.text(`parallax mounts over a project, in place, and saves the way back before every change in it.
Each command becomes a snapshot, and a hash-chained audit log records them all.`)
	page.description(app.Description)
	page.request("SH OPTIONS")
	page.flags(append(app.VisibleFlags(), cli.HelpFlag, cli.VersionFlag))
	page.request("SH COMMANDS")
	for _, command := range app.VisibleCommands() {
		page.request("SS")
		page.text(strings.TrimSpace(command.Name + " " + command.ArgsUsage))
		page.text(strings.ToUpper(command.Usage[:1]) + command.Usage[1:] + ".")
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

// description fills paragraphs, but for those with indented lines, which are examples or tables.
func (r *roff) description(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if paragraph == "" {
			continue
		}
		r.request("PP")
		if !strings.Contains("\n"+paragraph, "\n ") {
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
		names, usage, _ := strings.Cut(flag.String(), "\t")
		r.request("TP\n.B")
		r.text(names)
		r.text(usage)
	}
}
