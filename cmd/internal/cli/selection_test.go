package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

var noon = time.Date(2031, 5, 17, 12, 0, 0, 0, time.UTC)

// resolveSample knows the snapshots 1 to 9, of which n began 10-n hours before noon.
func resolveSample(name string) (reference, error) {
	id, err := strconv.ParseUint(name, 10, 64)
	mark := map[string]uint64{"start": 2, "wait...": 4, "build": 6}[name]
	t, isTime := parseTime(name, noon)
	switch age := int(noon.Sub(t).Hours()); {
	case err == nil && 1 <= id && id <= 9:
		return reference{id: id}, nil
	case mark != 0:
		return reference{id: mark, isMoment: true}, nil
	case name == "now":
		return reference{id: ipc.Now, isMoment: true}, nil
	case err == nil || !isTime:
		return reference{}, &ipc.Error{Code: codes.NotFound, Message: "no such snapshot"}
	case age < 1:
		return reference{id: ipc.Now, isMoment: true, since: timestamppb.New(t)}, nil
	default:
		return reference{id: uint64(max(1, 10-age)), isMoment: true, since: timestamppb.New(t)}, nil
	}
}

// readSample takes a command line with | between its words, and its flags first.
func readSample(line string) (selection, error) {
	words := strings.Split(line, "|")
	r := selector{
		command: words[0], now: noon, resolve: resolveSample,
		exists: func(name string) bool { return slices.Contains([]string{"build", "7", "src"}, name) },
		pathspec: func(arg string) (string, error) {
			if arg == "" {
				return "", console.UsageError("", "a path is empty")
			}
			return arg, nil
		},
	}
	args := slices.DeleteFunc(words[1:], func(word string) bool {
		switch flag, value, _ := strings.Cut(word, "="); flag {
		case "--session":
			r.session = &value
		case "--since":
			r.since = &value
		default:
			return false
		}
		return true
	})
	return r.read(args)
}

func describeSelection(s selection) string {
	text := strings.ReplaceAll(fmt.Sprintf("%d..%d", s.first, s.last), fmt.Sprint(uint64(ipc.Now)), "now")
	if s.since != nil {
		text += " since " + noon.Sub(s.since.AsTime()).String()
	}
	if len(s.names) == 2 {
		text += " against " + s.names[1]
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s %s", text, s.session, s.pathspecs)), " ")
}

func TestSelections(t *testing.T) {
	for line, want := range map[string]string{
		"undo":                          "0..0 []",
		"undo|3":                        "3..3 []",
		"undo|7|7":                      "7..7 [7]",
		"undo|3..5|src|*.go":            "3..5 [src *.go]",
		"undo|3..":                      "3..now []",
		"undo|..5":                      "0..5 []",
		"undo|start..build":             "2..6 []",
		"undo|1h":                       "0..0 since 1h0m0s []",
		"undo|5h..2h":                   "0..7 since 5h0m0s []",
		"undo|3..10m":                   "3..now []",
		"undo|--|3":                     "0..0 [3]",
		"undo|--session=s|src":          "0..0 s [src]",
		"undo|--session=s|3..|src":      "3..now s [src]",
		"undo|--session=s|--|7":         "0..0 s [7]",
		"undo|--since=2h|3h":            "0..0 since 2h0m0s []",
		"undo|--since=3h|2h":            "0..0 since 2h0m0s []",
		"show|wait...":                  "4..4 []",
		"show|wait.....8":               "4..8 []",
		"diff|3|5":                      "3..3 against 5 []",
		"diff|3|now|src":                "3..3 against now [src]",
		"diff|3|src":                    "3..3 [src]",
		"diff|3|--|5":                   "3..3 [5]",
		"diff|1h|--|*.go|:!vendor":      "0..0 since 1h0m0s [*.go :!vendor]",
		"log|src":                       "0..0 [src]",
		"log|3":                         "3..3 []",
		"log|7":                         "0..0 [7]",
		"log|7|--":                      "7..7 []",
		"log|build":                     "0..0 [build]",
		"log|../x|..|a..b":              "0..0 [../x .. a..b]",
		"log|..":                        "0..0 [..]",
		"log|a..b":                      "0..0 [a..b]",
		"log|--session=last|--since=1h": "0..0 since 1h0m0s last []",
	} {
		if s, err := readSample(line); err != nil || describeSelection(s) != want {
			t.Errorf("%s selects %s (%v), want %s", line, describeSelection(s), err, want)
		}
	}
}

func TestRefusedSelections(t *testing.T) {
	for line, want := range map[string]string{
		"undo|":                 "no such snapshot",
		"undo|0":                "no such snapshot",
		"undo|0..":              "no such snapshot",
		"undo|..0":              "no such snapshot",
		"undo|..":               "no such snapshot",
		"undo|src":              "no such snapshot",
		"undo|3..typo":          "no such snapshot",
		"undo|..20h":            "no snapshot began before 20h",
		"undo|5..3":             "ends before it begins",
		"undo|1h..2h":           "ends before it begins",
		"undo|3|":               "a path is empty",
		"undo|3|--":             "no path comes after",
		"undo|3|4|--|src":       `unexpected argument "4"`,
		"undo|--session=":       "session is empty",
		"undo|--since=":         "takes a time",
		"undo|--session=s|":     "a path is empty",
		"undo|--session=s|7":    "both a file and snapshots",
		"diff|3..4|5":           "two moments",
		"diff|--session=s|3|5":  "two moments",
		"diff|1|2|3|--|src":     `unexpected argument "3"`,
		"diff|--since=tomorrow": "takes a time",
	} {
		if s, err := readSample(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s selects %s (%v), want %q", line, describeSelection(s), err, want)
		}
	}
}

func FuzzNoArgumentOfAnUndoIsLost(f *testing.F) {
	for _, args := range []string{"3..5|src", "..|--|x", "--session=s|wait.....|", "1h..0", "0s.."} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		s, err := readSample("undo|" + args)
		if err == nil && (s.isZero() && len(s.pathspecs)+len(s.names) == 0 || len(s.names) > 0 && s.isZero() || s.last < s.first) {
			t.Errorf("%q selects %s", args, describeSelection(s))
		}
	})
}
