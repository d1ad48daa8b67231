package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	parallax "parallax/cmd/internal/cli"
	"parallax/engine"
)

// prose puts a text on one line, and keeps Markdown from reading anything into it.
var prose = strings.NewReplacer("\n", " ", `\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "|", `\|`, "$", `\$`).Replace

func commandsSection() string {
	var blocks []string
	for _, command := range parallax.Tree().VisibleCommands() {
		blocks = append(blocks, commandBlocks(command)...)
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

// commandBlocks leaves out the explanations that many commands share, since the page gives them once.
func commandBlocks(command *cli.Command) []string {
	synopsis := []string{"parallax", command.Name}
	var flags []string
	for _, flag := range command.VisibleFlags() {
		names, usage := describe(flag)
		if names == "-C DIR" || strings.HasPrefix(usage, "print JSON") {
			synopsis = append(synopsis, "["+names+"]")
		} else {
			flags = append(flags, fmt.Sprintf("- `%s`: %s", names, prose(usage)))
		}
	}
	line := strings.TrimSpace(strings.Join(synopsis, " ") + " " + command.ArgsUsage)
	blocks := []string{"### " + command.Name, "`" + line + "`", prose(summary(command))}
	for _, paragraph := range paragraphs(command.Description) {
		switch {
		case paragraph == parallax.IDHelp:
		case isExample(paragraph):
			_, lines, _ := strings.Cut(paragraph, "\n  ")
			blocks = append(blocks, "```\n"+strings.ReplaceAll(lines, "\n  ", "\n")+"\n```")
		default:
			blocks = append(blocks, prose(paragraph))
		}
	}
	if len(flags) > 0 {
		blocks = append(blocks, strings.Join(flags, "\n"))
	}
	return blocks
}

func settingsSection() string {
	var table strings.Builder
	table.WriteString("| Key | Default | Meaning |\n|---|---|---|\n")
	for _, key := range engine.SettingsReference() {
		fmt.Fprintf(&table, "| `%s` | `%s` | %s |\n", key.Name, cmp.Or(key.Default, "[]"), prose(key.About))
	}
	return table.String()
}
