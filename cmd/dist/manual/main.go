// Command manual writes the parts of the manual that come from the code: the man page and
// the command reference from the texts of --help, and the list of settings from the table
// of keys. It is a program of its own so that none of this is linked into parallax.
//
//	manual man VERSION SECONDS   prints the man page, dated SECONDS after 1970
//	manual docs FOLDER           rewrites the generated sections of the pages in FOLDER
package main

//go:generate go run . docs ../../../docs

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("manual: ", err)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "man":
		seconds, err := strconv.ParseInt(args[2], 10, 64)
		if err != nil {
			return err
		}
		_, err = fmt.Print(manPage(args[1], time.Unix(seconds, 0)))
		return err
	case len(args) == 2 && args[0] == "docs":
		return rewrite(args[1])
	}
	return errors.New("usage: manual man VERSION SECONDS, or manual docs FOLDER")
}

// sections has the generator of each page that has a generated section.
var sections = map[string]func() string{"commands.md": commandsSection, "configuration.md": settingsSection}

const (
	sectionBegin = "<!-- Generated from the code by \"go generate ./cmd/dist/...\". Do not edit. -->\n"
	sectionEnd   = "<!-- End of the generated section. -->\n"
)

func rewrite(folder string) error {
	for name, generate := range sections {
		file := filepath.Join(folder, name)
		page, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		fresh, err := replaceSection(string(page), generate())
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if err := os.WriteFile(file, []byte(fresh), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func replaceSection(page, section string) (string, error) {
	before, rest, _ := strings.Cut(page, sectionBegin)
	_, after, found := strings.Cut(rest, sectionEnd)
	if !found {
		return "", fmt.Errorf("there is no section from %q to %q", sectionBegin, sectionEnd)
	}
	return before + sectionBegin + "\n" + section + "\n" + sectionEnd + after, nil
}

// paragraphs splits a help text at its blank lines.
func paragraphs(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n\n")
}

// isExample reports whether a paragraph has indented lines, whose layout must be kept.
func isExample(paragraph string) bool { return strings.Contains("\n"+paragraph, "\n ") }

// summary turns a command's line in the list of commands into a sentence.
func summary(command *cli.Command) string {
	return strings.ToUpper(command.Usage[:1]) + command.Usage[1:] + "."
}

// describe returns the two columns that --help shows for a flag.
func describe(flag cli.Flag) (names, usage string) {
	names, usage, _ = strings.Cut(flag.String(), "\t")
	return names, usage
}
