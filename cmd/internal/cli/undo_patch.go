package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/hunks"
	"parallax/internal/pathspec"
	"parallax/ipc"
)

// askWhatToUndo returns the request for what the user chooses, or nil if that is nothing.
func askWhatToUndo(c *cli.Context, w workspace, s selection) (*ipc.UndoRequest, error) {
	s, found, err := pin(c, w, s)
	if err != nil || !found {
		return nil, err
	}
	request := s.undoRequest()
	request.Pathspecs, request.Hunks, err = askAbout(c, w, s.diffRequest(), undoWording)
	if err != nil || len(request.Pathspecs)+len(request.Hunks) == 0 { // which would stand for all
		return nil, err
	}
	return request, nil
}

// askAbout returns the parts of a diff that the user chooses.
func askAbout(c *cli.Context, w workspace, diff *ipc.DiffRequest, words wording) (pathspecs [][]byte, parts []*ipc.Hunks, _ error) {
	diff.Patches, diff.Fold = true, true
	differences, err := ipc.Collect(w.Diff(c.Context, diff))
	if err != nil {
		return nil, nil, err
	}
	questions := os.Stdout
	if c.Bool("json") {
		questions = os.Stderr
	}
	p := &picker{wording: words, out: newScreen(c, questions, questions), answers: bufio.NewScanner(os.Stdin), echo: !isTerminal(os.Stdin)}
	pathspecs, parts = p.pick(differences)
	return pathspecs, parts, p.out.Flush()
}

// pin narrows a selection to the snapshots that it has now, as others may work while the user is asked.
func pin(c *cli.Context, w workspace, s selection) (_ selection, found bool, _ error) {
	if s.isZero() {
		request := s.undoRequest()
		request.DryRun = true
		o, err := awaitOutcome(w.Undo(c.Context, request))
		if len(o.GetTakesBack()) == 0 { // a conflict may lie in a hunk that will not be chosen
			return s, false, err
		}
		s.first = o.TakesBack[0].Latest[0].Id
		s.last = s.first
		return s, true, nil
	}
	request := s.logRequest()
	request.Limit, request.Pathspecs = 1, nil
	newest, err := ipc.Collect(w.Log(c.Context, request))
	if err != nil || len(newest) == 0 {
		return s, false, err
	}
	s.last = newest[0].Id
	if s.session == ipc.LastSession {
		s.session = newest[0].Session
	}
	return s, true, nil
}

const pickerHelp = `y - %[1]s this change
n - %[2]s this change
q - %[2]s this change and all the rest, and %[1]s what was chosen
a - %[1]s this change and the rest in this file
d - %[2]s this change and the rest in this file
s - split this hunk into its edits
? - print this help
Nothing is changed until the end, so Ctrl-C leaves all as it is.
`

// A picker asks about changes one by one, as "git add -p" does.
type picker struct {
	wording
	out     *screen
	answers *bufio.Scanner
	echo    bool // no terminal shows the answers

	quit    bool
	forFile byte // 'a' or 'd', once that answers for the rest of a file
}

// pick returns the pathspecs of what is chosen whole, and the hunks of other files.
func (p *picker) pick(differences []*ipc.Difference) (pathspecs [][]byte, parts []*ipc.Hunks) {
	whole := map[string]bool{}
	var kept []string
	for _, d := range differences {
		if d.Undone {
			continue
		}
		all, edits := p.pickIn(d)
		if !all {
			kept = append(kept, string(d.Path))
			if len(edits) > 0 {
				parts = append(parts, &ipc.Hunks{Path: d.Path, Digest: d.Digest, Edits: edits})
			}
			continue
		}
		for _, name := range slices.Compact([]string{cmp.Or(string(d.From), string(d.Path)), string(d.Path)}) {
			whole[name], pathspecs = true, append(pathspecs, []byte(pathspec.Exactly(name)))
		}
	}
	for _, name := range kept { // where a file and a folder took each other's place, the pathspec of one covers both
		for dir := name; strings.Contains(dir, "/"); {
			dir = dir[:strings.LastIndex(dir, "/")]
			if whole[dir] {
				pathspecs = append(pathspecs, []byte(pathspec.Spec{Pattern: name, Literal: true, Avoid: true}.String()))
			}
		}
	}
	return pathspecs, parts
}

// pickIn asks about one difference.
func (p *picker) pickIn(d *ipc.Difference) (all bool, edits []uint32) {
	p.forFile = 0
	switch {
	case p.quit:
		return false, nil
	case d.Fold != nil:
		p.out.printf("%s\n", p.out.paint(faint, p.skipped+": "+console.DescribeChange(d)))
		return false, nil
	case d.Unknown != "":
		p.out.notice(fmt.Sprintf("%s is left out: %s", console.NameOf(d), d.Unknown))
		return false, nil
	case d.Effect != "modified" || d.Digest == "" || d.Binary || slices.Contains(d.Aspects, "type"):
		p.out.patch(string(d.Patch))
		p.out.printf("%s\n", console.DescribeChange(d))
		return p.ask(p.asks("this change"), false) == 'y', nil
	}
	edits, all = p.pickHunks(d)
	others := slices.DeleteFunc(slices.Clone(d.Aspects), func(aspect string) bool { return aspect == "contents" })
	return all && len(others) > 0 && p.ask(p.asks("its change of "+strings.Join(others, " and ")+" too"), false) == 'y', edits
}

// pickHunks returns the edits that are chosen, and whether those are all that are left.
func (p *picker) pickHunks(d *ipc.Difference) (edits []uint32, all bool) {
	header, parsed := hunks.Parse(string(d.Patch))
	isUndone := func(edit uint32) bool { return slices.Contains(d.UndoneEdits, edit) }
	var queue []hunks.Hunk
	for _, h := range parsed {
		if slices.ContainsFunc(h.Edits, isUndone) {
			queue = append(queue, slices.DeleteFunc(h.Split(), func(part hunks.Hunk) bool { return isUndone(part.Edits[0]) })...)
		} else {
			queue = append(queue, h)
		}
	}
	p.out.patch(header)
	all = true
	for i := 0; i < len(queue); {
		h := queue[i]
		if p.forFile == 0 && !p.quit {
			p.out.patch(h.String())
		}
		switch p.ask(fmt.Sprintf("(%d/%d) %s", i+1, len(queue), p.asks("this hunk")), len(h.Edits) > 1) {
		case 's':
			p.out.printf("Split into %d hunks.\n", len(h.Edits))
			queue = slices.Replace(queue, i, i+1, h.Split()...)
			continue
		case 'y':
			edits = append(edits, h.Edits...)
		default:
			all = false
		}
		i++
	}
	return edits, all
}

func (p *picker) asks(about string) string {
	return strings.ToUpper(p.verb[:1]) + p.verb[1:] + " " + about
}

// ask returns 'y', 'n' or, if that is offered, 's'. It does not ask what an earlier answer has settled.
func (p *picker) ask(question string, splits bool) byte {
	keys := "y,n,q,a,d,?"
	if splits {
		keys = "y,n,q,a,d,s,?"
	}
	for !p.quit && p.forFile == 0 {
		p.out.printf("%s ", p.out.paint(bold, fmt.Sprintf("%s [%s]?", question, keys)))
		switch key := p.readKey(); {
		case key == 'y' || key == 'n' || key == 's' && splits:
			return key
		case key == 'a' || key == 'd':
			p.forFile = key
		case key == 'q':
			p.quit = true
		case key == 's':
			p.out.printf("This change cannot be split.\n")
		case key != 0:
			p.out.printf(pickerHelp, p.verb, p.skip)
		}
	}
	if p.forFile == 'a' {
		return 'y'
	}
	return 'n'
}

// readKey returns 0 for an empty line, 'q' at the end of input, and '?' for more than a key, which may be a paste.
func (p *picker) readKey() byte {
	if p.out.Flush() != nil || !p.answers.Scan() {
		p.out.printf("\n")
		return 'q'
	}
	if p.echo {
		p.out.printf("\n")
	}
	switch answer := strings.ToLower(strings.TrimSpace(p.answers.Text())); {
	case answer == "":
		return 0
	case len(answer) == 1 || slices.Contains([]string{"yes", "no", "quit"}, answer):
		return answer[0]
	}
	return '?'
}
