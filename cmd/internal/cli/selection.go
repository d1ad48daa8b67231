package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

const selectionHelp = `SELECT is a number from "parallax log", a mark, a time such as 1h or 14:30 for all
since then, or a range A..B with both ends included, of which one may be left out.
--since and --session select too, and all of these combine. A PATH is a pathspec as in
git, such as src, '*.go' or ':!vendor'. Put -- before one that could pass for SELECT.`

// selecting are the commands that take a selection.
var selecting = []string{"log", "show", "diff", "undo", "branch merge"}

func selectionFlags(own ...cli.Flag) []cli.Flag {
	return reportFlags(append([]cli.Flag{
		&cli.StringFlag{Name: "session", Usage: "select the work of session `S`, or with last of the newest"},
		&cli.StringFlag{Name: "since", Usage: "select the snapshots that began since `TIME`"},
	}, own...)...)
}

// A selection is some snapshots and some paths. Its zero value sets no condition.
type selection struct {
	first, last uint64 // ids, of which 0 sets no limit; last is set whenever first is
	since       *timestamppb.Timestamp
	session     string
	pathspecs   [][]byte

	names  []string // the arguments that name snapshots, of which only diff takes two
	moment bool     // the first of them is a mark or a time, on its own
}

// single reports whether s names one snapshot by its id or its message.
func (s selection) single() bool { return s.first != 0 && s.first == s.last }

// isZero reports whether s says nothing of snapshots.
func (s selection) isZero() bool { return s.last == 0 && s.since == nil && s.session == "" }

// span is the ids as a diff and an undo take them.
func (s selection) span() (first, last uint64) {
	if s.single() {
		return s.first, 0
	}
	return s.first, s.last
}

func (s selection) logRequest() *ipc.LogRequest {
	request := &ipc.LogRequest{First: s.first, Since: s.since, Session: s.session, Pathspecs: s.pathspecs}
	if s.last != 0 && s.last != ipc.Now {
		request.Before = s.last + 1
	}
	return request
}

func (s selection) diffRequest() *ipc.DiffRequest {
	request := &ipc.DiffRequest{Since: s.since, Session: s.session, Pathspecs: s.pathspecs}
	request.From, request.Last = s.span()
	return request
}

func (s selection) undoRequest() *ipc.UndoRequest {
	request := &ipc.UndoRequest{Since: s.since, Session: s.session, Pathspecs: s.pathspecs}
	request.Target, request.Last = s.span()
	return request
}

// A selector reads the selection of one command.
type selector struct {
	command        string
	session, since *string // nil without the flag
	now            time.Time

	resolve  func(name string) (reference, error)
	exists   func(path string) bool
	pathspec func(arg string) (string, error)
}

func readSelection(c *cli.Context, w workspace) (selection, error) {
	r := selector{
		command: c.Command.Name, now: time.Now(),
		resolve:  func(name string) (reference, error) { return resolve(c, w, name) },
		exists:   func(arg string) bool { return w.has(c, arg) },
		pathspec: func(arg string) (string, error) { return w.pathspec(c, arg) },
	}
	if c.IsSet("session") {
		r.session = new(sessionName(c))
	}
	if c.IsSet("since") {
		r.since = new(c.String("since"))
	}
	return r.read(c.Args().Slice())
}

// selects checks that a command line has a selection, before the workspace is looked for.
func selects(c *cli.Context) error {
	if c.IsSet("session") || c.IsSet("since") || c.Args().Present() && c.Args().First() != "--" {
		return nil
	}
	return console.UsageError(c.Command.Name, "an argument is missing: parallax %s %s", c.Command.Name, c.Command.ArgsUsage)
}

func (r selector) read(args []string) (s selection, _ error) {
	if err := r.readFlags(&s); err != nil {
		return s, err
	}
	names, paths, err := r.divide(args)
	if err != nil {
		return s, err
	}
	s.names = names
	for _, arg := range paths {
		spec, err := r.pathspec(arg)
		if err != nil {
			return s, err
		}
		s.pathspecs = append(s.pathspecs, []byte(spec))
	}
	if len(names) > 0 {
		err = r.readName(&s, names[0])
	}
	if err == nil && len(names) == 2 && (r.hasFlags() || !s.single() && !s.moment) {
		err = console.UsageError(r.command, "two moments cannot be combined with a range, --since or --session")
	}
	return s, err
}

func (r selector) hasFlags() bool { return r.session != nil || r.since != nil }

// readFlags refuses an empty value, which an unset variable leaves, and which would select more than was meant.
func (r selector) readFlags(s *selection) error {
	if r.session != nil {
		s.session = *r.session
		if s.session == "" {
			return console.UsageError(r.command, "the name of the session is empty")
		}
	}
	if r.since != nil && !r.narrowToTime(s, *r.since) {
		return console.UsageError(r.command, "--since takes a time such as 1h or 14:30, and not %q", *r.since)
	}
	return nil
}

// narrowToTime reports whether text is a time, and if so leaves out of s what began before it.
func (r selector) narrowToTime(s *selection, text string) bool {
	t, isTime := parseTime(text, r.now)
	if text == "now" {
		t, isTime = r.now, true
	}
	if isTime && (s.since == nil || t.After(s.since.AsTime())) {
		s.since = timestamppb.New(t)
	}
	return isTime
}

// divide tells the arguments that name snapshots from the paths that follow them.
func (r selector) divide(args []string) (names, paths []string, _ error) {
	most := 1
	if r.command == "diff" {
		most = 2
	}
	if i := slices.Index(args, "--"); i > most {
		return nil, nil, console.UsageError(r.command, "unexpected argument %q; paths come after --", args[most])
	} else if i >= 0 && i == len(args)-1 && r.command == "undo" {
		return nil, nil, console.UsageError(r.command, "no path comes after --; leave that out to undo all paths")
	} else if i >= 0 {
		return args[:i], args[i+1:], nil
	}
	for i, arg := range args[:min(len(args), most)] {
		isName, err := r.namesSnapshots(arg, i == 0)
		if err != nil || !isName {
			return args[:i], args[i:], err
		}
		names = args[:i+1]
	}
	return names, args[len(names):], nil
}

// namesSnapshots decides about an argument that could be a path.
func (r selector) namesSnapshots(arg string, isFirst bool) (bool, error) {
	if isFirst && r.command != "log" && !r.hasFlags() { // nothing else says what to select
		return true, nil
	}
	_, _, isName, err := r.ends(arg)
	switch {
	case err != nil || !isName:
		return false, err
	case !isFirst || !r.exists(arg):
		return true, nil
	case r.command == "log":
		return false, nil
	}
	return false, console.UsageError(r.command, "%s names both a file and snapshots; put -- before the paths", path(arg))
}

// ends reports whether arg names snapshots. For a range it returns the ends, and otherwise arg and nil.
func (r selector) ends(arg string) (from string, to *string, isName bool, _ error) {
	if isName, err := r.isName(arg); isName || err != nil {
		return arg, nil, isName, err
	}
	for i := range len(arg) - 1 { // the message of a mark may have dots too
		if arg[i:i+2] != ".." || arg == ".." {
			continue
		}
		from, to := arg[:i], arg[i+2:]
		fromFits, errFrom := r.isName(from)
		toFits, errTo := r.isName(to)
		if err := cmp.Or(errFrom, errTo); err != nil || (fromFits || from == "") && (toFits || to == "") {
			return from, &to, err == nil, err
		}
	}
	return arg, nil, false, nil
}

func (r selector) isName(text string) (bool, error) {
	if text == "" || isIDOrTime(text) {
		return text != "", nil
	}
	_, err := r.resolve(text)
	if err != nil && ipc.AsError(err).Code == codes.NotFound {
		return false, nil
	}
	return err == nil, err
}

func (r selector) readName(s *selection, arg string) error {
	from, to, _, err := r.ends(arg)
	switch {
	case err != nil:
		return err
	case to != nil:
		return r.readRange(s, from, *to)
	case r.narrowToTime(s, timeUnlessID(arg)):
		s.moment = true
		return nil
	}
	named, err := r.resolve(arg)
	if err != nil && ipc.AsError(err).Code == codes.NotFound && r.exists(arg) {
		return console.Failed("paths come after what is selected, as in: parallax "+r.command+" --session last "+console.ShellWord(arg), "%s", ipc.AsError(err).Message)
	}
	s.first, s.last, s.moment = named.id, named.id, named.isMoment
	return err
}

// timeUnlessID keeps 0, which is also an age, from passing for a time.
func timeUnlessID(text string) string {
	if strings.Trim(text, "0123456789") == "" {
		return ""
	}
	return text
}

func (r selector) readRange(s *selection, from, to string) error {
	if from != "" && !r.narrowToTime(s, timeUnlessID(from)) {
		named, err := r.resolve(from)
		if err != nil {
			return err
		}
		s.first = named.id
	}
	end, err := r.resolve(cmp.Or(to, "now"))
	if err != nil {
		return err
	}
	s.last = end.id
	if end.since != nil && end.id != ipc.Now { // a time names the first snapshot after it
		s.last--
	}
	switch {
	case s.last == 0:
		return console.Failed(`"parallax log" lists the snapshots`, "no snapshot began before %s", to)
	case s.last < s.first || s.since != nil && end.since != nil && end.since.AsTime().Before(s.since.AsTime()):
		return console.UsageError(r.command, "the range %q ends before it begins; the older end comes first", from+".."+to)
	}
	return nil
}

// checkSince fails if history cannot say what the workspace was like at the selection's time, and
// reports whether any snapshot has begun since.
func (s selection) checkSince(c *cli.Context, w workspace) (begun bool, _ error) {
	if s.since == nil {
		return true, nil
	}
	reply, err := w.Resolve(c.Context, &ipc.ResolveRequest{Reference: &ipc.ResolveRequest_Time{Time: s.since}})
	return reply.GetSnapshot() != nil, err
}

// needWork is checkSince for a command that has no use for an empty selection.
func (s selection) needWork(c *cli.Context, w workspace) error {
	begun, err := s.checkSince(c, w)
	if err == nil && !begun {
		return console.Failed(`"parallax log" lists the snapshots`, "no snapshot has begun since %s", console.Clock(s.since.AsTime()))
	}
	return err
}

// hasPatterns reports whether s has a pathspec that is more than a path.
func (s selection) hasPatterns() bool {
	return slices.ContainsFunc(s.pathspecs, func(spec []byte) bool { return spec[0] == ':' || strings.ContainsAny(string(spec), `*?[\`) })
}

// isOneID reports whether s selects by an id or a mark and by no more than that, as every version of the daemon can.
func (s selection) isOneID() bool { return s.single() && s.since == nil && s.session == "" }

// isOneSession is like isOneID, for a session by its name. It holds for no selection too.
func (s selection) isOneSession() bool {
	return s.last == 0 && s.since == nil && s.session != ipc.LastSession
}
