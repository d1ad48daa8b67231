package auditindex

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"parallax/audit"
)

// entries makes a line for each step of one action. A step is a type, and may have a decision after a colon.
func entries(steps string) (log string) {
	for i, step := range strings.Fields(steps) {
		kind, decision, _ := strings.Cut(step, ":")
		if kind != "mount" {
			kind = "action." + kind
		}
		log += fmt.Sprintf(`{"seq":%d,"type":%q,"data":{"action":"a","decision":%q},"hash":"%s%[1]d"}`+"\n", i+1, kind, decision, step)
	}
	return log
}

func read(t *testing.T, x *Index, log string, work func(*View) error) {
	t.Helper()
	store, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	err = store.WriteFile(audit.FileName, []byte(log), 0o600)
	if err == nil {
		err = x.Read(store, work)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestStories(t *testing.T) {
	for steps, want := range map[string]string{
		"proposed": "judging",
		"proposed evaluated:escalate escalated:escalate":        "waiting",
		"proposed evaluated:escalate escalated:escalate mount":  "interrupted",
		"proposed evaluated:allow began executed mount":         "executed",
		"proposed evaluated:allow rejected":                     "rejected",
		"proposed evaluated:allow began rejected":               "running",
		"proposed evaluated:block blocked:block rejected":       "blocked",
		"proposed escalated:escalate approved expired":          "expired approved",
		"proposed escalated:escalate timed_out blocked:block":   "blocked timed_out",
		"proposed evaluated:escalate delegated:escalate failed": "failed delegated",
		"evaluated:allow": "",
	} {
		read(t, new(Index), entries(steps), func(v *View) (err error) {
			var outcome Outcome
			for action := range v.WithoutSnapshot(math.MaxInt, "", true) {
				outcome, err = v.Outcome(action)
			}
			if got := strings.TrimSpace(outcome.State + " " + outcome.Answer); got != want {
				t.Errorf("%s: got %q, want %q", steps, got, want)
			}
			return err
		})
	}
}

func TestAnotherSessionCannotAddToAStory(t *testing.T) {
	log := entries("proposed evaluated:allow") + `{"seq":3,"type":"action.rejected","session":"other","data":{"action":"a"}}` + "\n"
	read(t, new(Index), log, func(v *View) error {
		outcome, err := v.Outcome(v.OfSnapshot(1, "a")[0])
		if outcome.State != "allowed" {
			t.Errorf("it is %s", outcome.State)
		}
		return err
	})
}

func TestTheIndexFollowsWhateverBecomesOfTheLog(t *testing.T) {
	var x Index
	damaged := entries("proposed") + "garbage\n" + strings.Repeat("x", 3*maxLine) + "\n" + entries("began")
	for _, state := range [][2]string{
		{"", ""},
		{entries("proposed") + "garb", "1:proposed"},
		{damaged, "1:proposed 4:began"},
		{damaged + entries("failed"), "1:proposed 4:began 5:failed"},
		{entries("proposed"), "1:proposed"},
		{entries("expired blocked"), "1:expired 2:blocked"},
	} {
		read(t, &x, state[0], func(v *View) error {
			var got []string
			for number := 1; number <= v.Lines(); number++ {
				if e, ok, err := v.Entry(number); err != nil {
					return err
				} else if ok {
					got = append(got, fmt.Sprintf("%d:%s", e.Line, strings.TrimPrefix(e.Type, "action.")))
				}
			}
			if strings.Join(got, " ") != state[1] {
				t.Errorf("got %q, want %q", got, state[1])
			}
			return nil
		})
	}
}
