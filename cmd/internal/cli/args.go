package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
)

// flagsFirst rewrites a command line as: command, flags, "--", arguments. The
// library stops reading flags at the first argument, so "rollback 7 --dry-run"
// would otherwise really roll back.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	var command *cli.Command
	var flags, rest []string
	wantsHelp := false
	for known, literal := app.Flags, false; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case literal:
			rest = append(rest, arg)
		case command != nil && arg == "--":
			literal = true
			if slices.Contains(selecting, command.Name) { // it divides snapshots from paths
				rest = append(rest, arg)
			}
		case arg == "--help" || arg == "-h":
			wantsHelp = true
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if takesValue(known, arg) {
				args = args[1:]
				if len(args) == 0 {
					return nil, console.UsageError(nameOf(command), "%s needs a value", arg)
				}
				flags = append(flags, args[0])
			}
		case command != nil && len(rest) == 0 && app.Command(command.Name+" "+arg) != nil:
			command = app.Command(command.Name + " " + arg)
			known = command.Flags
		case command != nil:
			// What follows the program that is to be run is that program's.
			rest, literal = append(rest, arg), command.Name == runName
		default:
			command = app.Command(arg)
			if command == nil {
				return nil, unknownCommand(app, arg)
			}
			known, literal = command.Flags, command.SkipFlagParsing
		}
	}
	switch {
	case command == nil && wantsHelp:
		return []string{"help"}, nil
	case command == nil:
		return flags, nil
	case wantsHelp:
		return []string{"help", command.Name}, nil
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, rest), nil
}

// commandAt returns the command that args begin with, if any, and how many words its name has.
func commandAt(app *cli.App, args []string) (_ *cli.Command, words int) {
	if len(args) > 1 {
		if command := app.Command(args[0] + " " + args[1]); command != nil {
			return command, 2
		}
	}
	return app.Command(args[0]), 1
}

func nameOf(command *cli.Command) string {
	if command == nil {
		return ""
	}
	return command.Name
}

// takesValue reports whether arg is a flag whose value is the next argument.
func takesValue(flags []cli.Flag, arg string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		return slices.Contains(flag.Names(), strings.TrimLeft(arg, "-")) && flag.(cli.DocGenerationFlag).TakesValue()
	})
}

func unknownCommand(app *cli.App, name string) error {
	return console.UsageError("", "unknown command %q; the commands are: %s", name, strings.Join(wordsAfter(app, ""), ", "))
}

// wordsAfter lists the words that complete the name of a command after a prefix, such as "branch ".
func wordsAfter(app *cli.App, prefix string) (words []string) {
	for _, command := range app.VisibleCommands() {
		if word, found := strings.CutPrefix(command.Name, prefix); found && !strings.Contains(word, " ") {
			words = append(words, word)
		}
	}
	return words
}

const unlimited = -1

// takes checks the number of a command's arguments.
func takes(least, most int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		switch {
		case c.NArg() < least:
			return console.UsageError(c.Command.Name, "an argument is missing: parallax %s %s", c.Command.Name, c.Command.ArgsUsage)
		case most != unlimited && c.NArg() > most:
			return console.UsageError(c.Command.Name, "unexpected argument %q", c.Args().Get(most))
		}
		return nil
	}
}
