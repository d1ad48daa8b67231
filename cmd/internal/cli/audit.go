package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "list or verify the audit log",
		Description: `Lists the entries, oldest first. With --verify, walks their hash chain, checks it
against the signed checkpoint, reports every break with its line, and exits 1 if
there is one. It does the same for each branch.

Examples:
  parallax audit --verify
  parallax audit --type rollback
  parallax audit --follow`,
		Flags: reportFlags(
			boolFlag("verify", "check the chain"),
			boolFlag("follow", "keep listing new entries"),
			&cli.StringSliceFlag{Name: "type", Usage: "list only entries of type `T`, or of types below it"},
			sessionFlag()),
		Before: func(c *cli.Context) error {
			if c.Bool("verify") && slices.ContainsFunc([]string{"follow", "type", "session"}, c.IsSet) {
				return console.UsageError("audit", "--verify checks the whole log, and cannot be filtered or followed")
			}
			return takes(0, 0)(c)
		},
		Action: inWorkspace(func(c *cli.Context, w workspace) error {
			if c.Bool("verify") {
				return examineWithBranches(c, w, verify)
			}
			request := &ipc.AuditRequest{Types: apijson.List(c.StringSlice("type"), validText), Session: sessionName(c), Follow: c.Bool("follow")}
			for entry, err := range ipc.Messages(w.Audit(c.Context, request)) {
				if err == nil {
					err = printEntry(entry, c.Bool("json"))
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

func printEntry(e *ipc.AuditEntry, asJSON bool) error {
	switch {
	case e.Seq == 0:
		console.Notice(fmt.Sprintf(`line %d is not an entry; see "parallax audit --verify"`, e.Line))
		return nil
	case asJSON:
		_, err := fmt.Printf("%s\n", printable.JSON(e.Raw))
		return err
	}
	details := readableData(e.Data)
	if e.Session != "" {
		details = "session=" + e.Session + " " + details
	}
	_, err := fmt.Println(printable.String(strings.TrimRight(fmt.Sprintf("%5d  %s  %-15s  %s", e.Seq, console.Clock(e.Time.AsTime()), e.Type, details), " ")))
	return err
}

// journalFields only tie an entry to the journal, and mean nothing to a reader.
var journalFields = []string{"began", "records", "start", "end", "digest"}

// readableData turns a JSON object into key=value pairs, in their order.
func readableData(data []byte) string {
	var pairs []string
	decoder := json.NewDecoder(bytes.NewReader(data))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var key json.Token
		var value json.RawMessage
		key, err = decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		if name, _ := key.(string); err == nil && !slices.Contains(journalFields, name) {
			pairs = append(pairs, name+"="+readableValue(value))
		}
	}
	return strings.Join(pairs, " ")
}

func readableValue(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	} else if text == "" || strings.ContainsAny(text, ` "=`) {
		return fmt.Sprintf("%q", console.Shorten(text))
	}
	return text
}

func verify(c *cli.Context, w workspace) (finding, error) {
	reply, err := w.Verify(c.Context, &ipc.VerifyRequest{})
	if err != nil {
		return finding{}, err
	}
	found := finding{value: apijson.VerificationOf(reply), print: func() { printVerification(reply) }}
	if n := int64(len(reply.Breaks)); n > 0 {
		found.verdict = console.Failed("the log was changed by something other than parallax; keep a copy of it, and of your state directory, as evidence",
			"the audit chain is broken in %s", console.Count(n, "place", "places"))
	}
	return found, nil
}

func printVerification(reply *ipc.VerifyReply) {
	for _, b := range reply.Breaks {
		if b.Line > 0 {
			fmt.Printf("line %d: ", b.Line)
		}
		fmt.Println(printable.String(b.Reason))
	}
	for _, note := range reply.Notes {
		console.Notice(note)
	}
	if len(reply.Breaks) == 0 {
		fmt.Printf("The audit chain is whole: %s, %d under a signed checkpoint.\n", console.Count(reply.Entries, "entry", "entries"), reply.Checkpointed)
	}
}
