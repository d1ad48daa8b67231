package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/internal/textfile"
	"parallax/ipc"
	"parallax/shield"
)

func shieldCommand() *cli.Command {
	return &cli.Command{
		Name: "shield", Usage: "ask what Shield makes of a command, or list its rules", ArgsUsage: "check [COMMAND] | rules",
		Description: `"check" judges COMMAND, and exits 3 if it is blocked. Without one, it reads intents as
JSON lines, and writes one verdict a line. It runs nothing, and needs no mount. It uses
your policy, ~/.config/parallax/policy.yaml, and that of the workspace that you are in.

Examples:
  parallax shield check 'git push --force'
  echo '{"type":"read_file","path":"~/.ssh/id_rsa"}' | parallax shield check
  parallax shield rules`,
		Flags: reportFlags(
			&cli.StringFlag{Name: "root", Usage: "take `PATH` for the workspace, and not the one that you are in; it need not exist"},
			&cli.StringFlag{Name: "policy", Usage: "use the policy in `FILE`, and not yours and the workspace's"}),
		Before: func(c *cli.Context) error {
			switch verb := c.Args().First(); {
			case c.IsSet("policy") && c.String("policy") == "", c.IsSet("root") && c.String("root") == "":
				return console.UsageError("shield", "a path is empty")
			case verb == "check" && c.NArg() > 2:
				return console.UsageError("shield", "unexpected argument %q; put the whole command in quotes", c.Args().Get(2))
			case verb == "check":
				return nil
			case verb == "rules" || c.NArg() == 0:
				return takes(1, 1)(c)
			default:
				return console.UsageError("shield", "%q is not check or rules", verb)
			}
		},
		Action: func(c *cli.Context) error {
			options, dir, err := shieldOptions(c)
			if err != nil {
				return err
			} else if c.Args().First() == "rules" {
				return listRules(options.Policy, c.Bool("json"))
			}
			s, err := shield.New(options)
			if err != nil {
				return err
			} else if c.NArg() == 1 {
				return checkLines(c, s, dir)
			}
			return checkCommand(c, s, dir)
		},
	}
}

// shieldOptions returns the workspace and the policy to judge by, and the directory that commands start in.
func shieldOptions(c *cli.Context) (o shield.Options, dir string, err error) {
	if o.Policy, err = shield.LoadPolicy(c.String("policy")); err != nil {
		return o, "", console.Failed("mend the policy, or name another with --policy; docs/approvals.md has its form", "%v", err)
	}
	if dir = c.String("root"); !filepath.IsAbs(dir) {
		dir = filepath.Join(startDir(c), dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return o, "", err
	}
	o.Root = dir
	place, found, unreachable := engine.Above(dir)
	if found && !c.IsSet("root") {
		o.Root = place.Dir
	}
	switch {
	case !found || c.IsSet("policy"):
	case unreachable != nil || place.State == engine.Dead || engine.OwnerOnly() != nil:
		console.Notice("the workspace's policy cannot be read from here, so it is left out")
	default:
		o.Policy, err = engine.WithPolicyOf(c.Context, place, o.Policy)
	}
	return o, dir, err
}

func checkCommand(c *cli.Context, s *shield.Shield, dir string) error {
	v, err := s.Judge(c.Context, shield.Intent{Type: shield.ExecuteCommand, Command: c.Args().Get(1), Dir: dir})
	switch {
	case c.Bool("json"):
		err = errors.Join(err, printJSON(v))
	case v.Rule == "":
		fmt.Println(v.Decision)
	default:
		fmt.Printf("%s: %s (tier %d)\n%s\n", v.Decision, printable.String(v.Rule), v.Tier, printable.String(v.Reason))
	}
	if err == nil && v.Decision == shield.Block {
		return &ipc.Error{Code: codes.Aborted, Message: "Shield blocks this command"}
	}
	return err
}

// maxIntentLine bounds the memory that one line takes.
const maxIntentLine = 16 << 20

// checkLines answers each line before it reads the next, so that a program can hold a conversation with it.
func checkLines(c *cli.Context, s *shield.Shield, dir string) error {
	if isTerminal(os.Stdin) {
		console.Notice("reading intents as JSON lines; Ctrl-D ends")
	}
	input := bufio.NewReader(textfile.NewReader(os.Stdin))
	var unjudged int64
	for number := 1; ; number++ {
		line, err := readLine(input)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		v := shield.Verdict{Decision: shield.Escalate, Tier: 1, Rule: "bad-line", Severity: shield.High}
		intent, err := parseIntent(line)
		if err != nil {
			v.Reason = fmt.Sprintf(`Line %d is not an intent: %v. Send one JSON object a line, such as {"type":"execute_command","command":"ls"}.`, number, err)
		} else {
			intent.Dir = cmp.Or(intent.Dir, dir)
			v, err = s.Judge(c.Context, intent)
		}
		if err != nil {
			unjudged++
			console.Notice(fmt.Sprintf("line %d: %v", number, err))
		}
		if err := printJSON(v); err != nil {
			return err
		}
	}
	if unjudged > 0 {
		return console.Failed(`see "parallax help shield"`, "%s could not be judged", console.Count(unjudged, "line", "lines"))
	}
	return nil
}

// readLine keeps only the start of a line that is too long.
func readLine(input *bufio.Reader) (line []byte, _ error) {
	for {
		part, more, err := input.ReadLine()
		if len(line) <= maxIntentLine {
			line = append(line, part...)
		}
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		} else if !more {
			return line, err
		}
	}
}

func parseIntent(line []byte) (intent shield.Intent, _ error) {
	if len(line) > maxIntentLine {
		return intent, errors.New("it is longer than 16 MiB")
	} else if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		return intent, errors.New("it is no JSON object")
	}
	err := json.Unmarshal(line, &intent)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q must be a string", wrong.Field)
	}
	return intent, err
}

func listRules(policy shield.Policy, asJSON bool) error {
	rules, err := shield.Rules()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i := 0; i < len(rules) && err == nil; i++ {
		if rule, decision := rules[i], policy.Decision(rules[i].Severity); asJSON {
			err = printJSON(struct {
				shield.Rule
				Decision shield.Decision `json:"decision"`
			}{rule, decision})
		} else {
			_, err = fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", rule.ID, rule.Severity, decision, rule.Reason)
		}
	}
	return errors.Join(err, out.Flush())
}
