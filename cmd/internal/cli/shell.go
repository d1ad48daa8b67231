package cli

import (
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/cmd/internal/setup"
)

//go:embed shell
var scripts embed.FS

func shellInitCommand() *cli.Command {
	return &cli.Command{
		Name: "shell-init", Usage: "make your shell follow mounts by itself", ArgsUsage: "bash|zsh|fish",
		Description: `A shell that is inside a directory stays beneath a mount made over it, where its
changes are recorded only afterwards, and keeps it from being unmounted. This prints
code that makes the shell step out and in as needed. It includes completion. If parallax
is not on the PATH, it adds its folder at the end. "parallax setup" installs it.

Examples:
  eval "$(~/.local/bin/parallax shell-init bash)"    in ~/.bashrc
  eval "$(~/.local/bin/parallax shell-init zsh)"     in ~/.zshrc, after compinit
  ~/.local/bin/parallax shell-init fish | source     in ~/.config/fish/config.fish`,
		Before: takes(1, 1),
		Action: func(c *cli.Context) error {
			if err := printScripts("init", "complete")(c); err != nil {
				return err
			}
			_, err := fmt.Print(setup.PathLine(c.Args().First()))
			return err
		},
	}
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the code for tab completion alone", ArgsUsage: "bash|zsh|fish",
		Description: `Example:
  parallax completion bash > ~/.local/share/bash-completion/completions/parallax`,
		Before: takes(1, 1),
		Action: printScripts("complete"),
	}
}

func printScripts(names ...string) cli.ActionFunc {
	return func(c *cli.Context) error {
		shell := c.Args().First()
		if !slices.Contains(setup.Shells, shell) {
			return console.UsageError(c.Command.Name, "unknown shell %q; the shells are: %s", shell, strings.Join(setup.Shells, ", "))
		}
		for _, name := range names {
			script, err := scripts.ReadFile("shell/" + name + "." + shell)
			if err != nil {
				return err
			}
			if _, err := os.Stdout.Write(script); err != nil {
				return err
			}
		}
		return nil
	}
}

// completeCommand takes the words up to the cursor, and prints what the last could
// become. If it prints nothing, the shell offers file names.
func completeCommand() *cli.Command {
	return &cli.Command{
		Name: "__complete", Hidden: true, SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			words := c.Args().Tail() // after the "--" that flagsFirst puts in
			if len(words) == 0 {
				return nil
			}
			last := words[len(words)-1]
			for _, candidate := range candidates(c.App, words[:len(words)-1], last) {
				if strings.HasPrefix(candidate, last) {
					fmt.Println(candidate)
				}
			}
			return nil
		},
	}
}

func candidates(app *cli.App, before []string, last string) (list []string) {
	command, flags, args := readWords(app, before)
	switch {
	case len(before) > 0 && strings.HasPrefix(before[len(before)-1], "-") && takesValue(flags, before[len(before)-1]):
	case strings.HasPrefix(last, "-"):
		for _, flag := range flags {
			name := flag.Names()[0]
			list = append(list, strings.Repeat("-", min(len(name), 2))+name)
		}
	case command == nil:
		list = wordsAfter(app, "")
	case command.Name == "help":
		list = wordsAfter(app, strings.Join(append(args, ""), " "))
	case strings.Contains(command.ArgsUsage, strings.Join(setup.Shells, "|")):
		list = setup.Shells
	case len(args) > 0:
	case strings.HasPrefix(command.Name, "branch ") && strings.HasPrefix(command.ArgsUsage, "NAME"):
		list = branchNames()
	default:
		list = wordsAfter(app, command.Name+" ")
	}
	return list
}

// readWords finds the command in the start of a command line, the flags that it has, and its arguments so far.
func readWords(app *cli.App, words []string) (command *cli.Command, flags []cli.Flag, args []string) {
	flags = app.Flags
	for i, word := range words {
		if strings.HasPrefix(word, "-") || i > 0 && strings.HasPrefix(words[i-1], "-") && takesValue(flags, words[i-1]) {
			continue
		}
		if longer := app.Command(strings.TrimSpace(nameOf(command) + " " + word)); longer != nil && len(args) == 0 {
			command, flags = longer, longer.Flags
		} else if command != nil {
			args = append(args, word)
		}
	}
	return command, flags, args
}
