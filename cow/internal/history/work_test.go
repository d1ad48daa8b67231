package history_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"parallax/cow"
	"parallax/cow/internal/history"
	"parallax/cow/internal/storetest"
)

// review spells each difference with both of its texts, and each fold with its kind and its count.
func review(s *storetest.Store, c history.Comparison) (string, error) {
	var all []string
	err := s.History.Compare(c, func(d cow.Difference) error {
		before, _ := d.Before.Text()
		after, _ := d.After.Text()
		words := []string{d.Effect(), d.From, d.Path}
		switch {
		case d.Fold != nil:
			words = append(words, d.Fold.Kind, fmt.Sprint(d.Fold.Files))
		case !d.IsDir():
			words = append(words, strings.ReplaceAll(string(before)+">"+string(after), "\n", ","))
		}
		if d.IsUndone() {
			words = append(words, "undone")
		}
		all = append(all, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		return d.Unknown
	})
	return strings.Join(all, "; "), err
}

var ofSession = history.Comparison{Work: cow.Selection{Session: "s"}}

func TestASessionShowsItsOwnNetWork(t *testing.T) {
	for _, c := range []struct{ name, scripts, want string }{
		{"two edits", "s: write a 0,2,3|s: write a 0,2,4", "modified a 1,2,3>0,2,4"},
		{"another's file", "s: write a 0|o: write d/b 0|s: write c 0", "modified a 1,2,3>0; created c >0"},
		{"a file that came and went", "s: write t 0|o: write t 1|s: rm t", ""},
		{"another's edit in between", "s: write a 0,2,3|o: write a 0,2,3,4,5|s: write a 0,2,3,4,6", "modified a 1,2,3,4,5>0,2,3,4,6"},
		{"saves by rename", "s: write t 0,2,3; mv t a|o: write t 0,2,3,4,5; mv t a|s: write t 0,2,3,4,6; mv t a", "modified a 1,2,3,4,5>0,2,3,4,6"},
		{"edits that cannot be told apart", "s: write a 0|o: write a 7|s: write a 8", "modified a 1,2,3>8"},
		{"an edit that another saved over", "s: write a 0|o: write t 7; mv t a|s: write c 0", "modified a 1,2,3>0; created c >0"},
		{"an edit in a folder that another removed", "s: write d/b 0|o: rm d/b; rm d|s: write c 0", "created c >0; modified d/b 2>0"},
		{"another's file in a new folder", "s: mkdir n|o: write n/theirs 0|s: write n/mine 0", "created n; created n/mine >0"},
		{"a folder that was moved, removed and made again", "s: mv d e; rm e/b; rm e; mkdir e; write e/b 0", "deleted d/b 2>; renamed d e; created e/b >0"},
		{"a folder that is made again after another removed it", "s: rm d/b|o: rm d|s: mkdir d", "created d; deleted d/b 2>"},
		{"a folder with two links", "o: ln d/b d/c|s: mv d e", "renamed d e; renamed d/b e/b 2>2; renamed d/c e/c 2>2"},
		{"two moves", "s: mv a b|o: write b 0|s: mv b c", "renamed a c 0>0"},
		{"a move and its way back", "s: mv a b|o: write b 0|s: mv b a", ""},
		{"a move and a deletion", "s: mv a b|o: write b 0|s: rm b", "deleted a 1,2,3>"},
		{"work that is gone again", "s: write a 0; write c 0; rm d/b|o: write a 1,2,3; rm c", "modified a 1,2,3>0 undone; created c >0 undone; deleted d/b 2>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, "a=1,2,3 d/b=2")
			s.Run(strings.Split(c.scripts, "|")...)
			if got, err := review(s, ofSession); got != c.want || err != nil {
				t.Errorf("it shows %q (%v), and should show %q", got, err, c.want)
			}
		})
	}
}

func TestSelectionsAndPathspecs(t *testing.T) {
	s := storetest.New(t, "a.go=1 b.md=1 vendor/v.go=1")
	s.Run("s: write a.go 2", "o: write b.md 2; write vendor/v.go 2", "s: mv a.go c.md")
	for _, c := range []struct {
		work        cow.Selection
		paths, want string
		err         error
	}{
		{cow.Selection{First: 1, Last: 2}, "", "modified a.go 1>2; modified b.md 1>2; modified vendor/v.go 1>2", nil},
		{cow.Selection{First: 1, Last: 2}, "*.go :!vendor", "modified a.go 1>2", nil},
		{cow.Selection{First: 2, Last: cow.Now, Session: "s"}, "", "renamed a.go c.md 2>2", nil},
		{cow.Selection{Session: "s"}, "*.go", "deleted a.go 1>", nil},
		{cow.Selection{Session: "s"}, "*.md", "created c.md >2", nil},
		{cow.Selection{Session: "s"}, "*.c", "", nil},
		{cow.Selection{Session: "s"}, "never", "", cow.ErrNoSuchPath},
		{cow.Selection{Session: "s"}, "../*", "", cow.ErrBadPath},
		{cow.Selection{Session: "nobody"}, "", "", cow.ErrUnknownSession},
		{cow.Selection{First: 1, Last: 9}, "", "", cow.ErrUnknownSnapshot},
	} {
		if got, err := review(s, history.Comparison{Work: c.work, Paths: strings.Fields(c.paths)}); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v gave %q (%v)", c, got, err)
		}
	}
}

// The project tracks dist/kept, and ignores dist, data and .env.
func TestWhatIsFolded(t *testing.T) {
	s := storetest.New(t, ".gitignore=dist,data,.env package.json={} dist/kept=1 build/b=1 data/d=1 lib/node_modules/x=1")
	for _, args := range []string{"init -q", "add -f dist/kept"} {
		git := exec.CommandContext(t.Context(), "git", strings.Fields(args)...)
		git.Dir, git.Env = s.Path("."), []string{"HOME=" + os.DevNull}
		s.Must(git.Run())
	}
	s.Run("s: mkdir node_modules; mkdir node_modules/p; write node_modules/p/1.js 1; write node_modules/p/2.js 2; write .git/x 1",
		"s: write dist/kept 2; write dist/out.js 1; write dist/moved 1; write build/b 2; write data/d 2; write .env 1; write lib/node_modules/x 2",
		"s: mv dist/moved moved")
	const rest = "modified build/b 1>2; modified data/d 1>2; modified dist build 1; modified dist/kept 1>2; modified lib/node_modules/x 1>2; created moved >1"
	for _, c := range []struct {
		work        cow.Selection
		paths, want string
	}{
		{ofSession.Work, "", "created .env >1; modified .git git 1; " + rest + "; created node_modules dependencies 2"},
		{ofSession.Work, "*.js", "modified dist build 1; created node_modules dependencies 2"},
		{ofSession.Work, "node_modules/p/1.js dist/out.js", "created dist/out.js >1; created node_modules/p/1.js >1"},
		{cow.Only(3), "", "modified dist build 1; created moved >1"},
	} {
		expectFolded(t, s, history.Comparison{Work: c.work, Paths: strings.Fields(c.paths)}, c.want)
	}
}

// expectFolded wants the same from a skim as from a full replay.
func expectFolded(t *testing.T, s *storetest.Store, c history.Comparison, want string) {
	t.Helper()
	c.Fold = true
	for _, budget := range []int{0, 1000} {
		s.History.Budget = func(int64) int { return budget }
		if got, err := review(s, c); got != want || err != nil {
			t.Errorf("with a budget of %d, %+v gave %q (%v), and should give %q", budget, c, got, err, want)
		}
	}
}

func TestAFoldHidesNothingOutsideIt(t *testing.T) {
	const install = "s: mkdir node_modules/q; write node_modules/q/t 1; mv node_modules/q/t node_modules/q/1; write node_modules/t 1; rm node_modules/t"
	for _, c := range []struct{ name, scripts, want string }{
		{"an install and an edit", install + "|s: write a 2", "modified a 1>2; modified node_modules dependencies 1"},
		{"a cache of another's", "s: write a 2|o: write node_modules/cache 1", "modified a 1>2"},
		{"a secret among dependencies", "s: write node_modules/.env 1; write node_modules/p/.env 1", "modified node_modules dependencies 1; created node_modules/.env >1"},
		{"a project in a virtual environment", "s: mkdir v; write v/pyvenv.cfg 1; mkdir v/lib; write v/lib/x.py 1; write v/app.py 1",
			"created v dependencies 2; created v/app.py >1"},
		{"a removal", "s: rm node_modules/p/1; rm node_modules/p; rm node_modules", "deleted node_modules dependencies 1"},
		{"a file that moves in", "s: mv a node_modules/a", "deleted a 1>; modified node_modules dependencies 1"},
		{"a folder that moves away", install + "|s: mv node_modules old", "deleted node_modules dependencies 1; created old; " +
			"created old/p; created old/p/1 >1; created old/q; created old/q/1 >1"},
		{"a write through a link", "o: ln a node_modules/a|s: write node_modules/a 2", "modified a 1>2; modified node_modules dependencies 1"},
		{"a link that is gone again", "o: ln a node_modules/a|s: write node_modules/a 2|o: rm node_modules/a", "modified a 1>2; modified node_modules dependencies 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := storetest.New(t, "a=1 package.json={} node_modules/p/1=1")
			s.Run(strings.Split(c.scripts, "|")...)
			expectFolded(t, s, ofSession, c.want)
		})
	}
}
