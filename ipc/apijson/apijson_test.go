package apijson

import (
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/internal/printable"
	"parallax/ipc"
)

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	line, err := printable.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func FuzzPathsRoundTrip(f *testing.F) {
	for _, name := range []string{"a b", "caf\xe9", `"a"`, `"`, `a\x41`, `a\nb`, "a\nb", "é\x1b", "\u202e\n\x7f", "\uFFFD\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var back Path
		if err := json.Unmarshal(marshal(t, Path(name)), &back); err != nil || string(back) != name {
			t.Errorf("%+q came back from JSON as %+q: %v", name, string(back), err)
		}
		shown := Path(name).String()
		if err := back.UnmarshalText([]byte(shown)); err != nil || string(back) != name || shown != printable.String(shown) {
			t.Errorf("%+q is shown as %+q, which reads as %+q: %v", name, shown, string(back), err)
		}
	})
}

func TestAnIntentComesBackByteForByte(t *testing.T) {
	want := &ipc.Intent{
		Type: "type", Cwd: []byte("cwd\xff"), Command: "command", Path: []byte(`"path`), Content: []byte("caf\xe9"),
		Source: []byte("source\n"), Destination: []byte("destination"), Method: "method", Url: "url", To: "to", Subject: "subject", Body: []byte("body"),
	}
	var read Intent
	if err := json.Unmarshal(marshal(t, intentOf(want)), &read); err != nil {
		t.Fatal(err)
	}
	if _, err := read.Message(); err == nil {
		t.Error("content was accepted both as text and in base64")
	}
	read.Content = ""
	if got, err := read.Message(); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	for _, value := range []any{
		SnapshotOf(&ipc.Snapshot{}), PatchOf(&ipc.Difference{}), StepOf(&ipc.TimelineStep{}), StatusOf("", &ipc.StatusReply{}),
		UndoOutcome(&ipc.UndoRequest{}, &ipc.Outcome{}), workOf(&ipc.Work{}), CollectionOf(&ipc.CollectReply{}, false),
		CheckOf(&ipc.CheckReply{}), VerificationOf(&ipc.VerifyReply{}), ReportOf(&ipc.ReportReply{Loss: &ipc.Loss{}}),
	} {
		if line := string(marshal(t, value)); strings.Contains(line, "null") {
			t.Errorf("%T is %s", value, line)
		}
	}
}

func TestTheTargetOfAnOutcome(t *testing.T) {
	work := &ipc.Outcome{TakesBack: []*ipc.Work{{Latest: []*ipc.Snapshot{{Id: 9}, {Id: 7}}}}}
	for name, test := range map[string]struct {
		outcome Outcome
		want    uint64
	}{
		"a rollback":                {RollbackOutcome(&ipc.RollbackRequest{Target: 7}, work), 7},
		"a rollback to the present": {RollbackOutcome(&ipc.RollbackRequest{Target: ipc.Now}, &ipc.Outcome{}), 0},
		"an undo of the latest":     {UndoOutcome(&ipc.UndoRequest{}, work), 9},
		"an undo of a session":      {UndoOutcome(&ipc.UndoRequest{Session: "s"}, work), 0},
		"an undo of nothing":        {UndoOutcome(&ipc.UndoRequest{Target: 7}, &ipc.Outcome{}), 7},
	} {
		if test.outcome.Target != test.want {
			t.Errorf("%s has the target %d, want %d", name, test.outcome.Target, test.want)
		}
	}
}

func TestTheStateOfAStatus(t *testing.T) {
	for want, reply := range map[string]*ipc.StatusReply{
		"unmounted": {},
		"mounted":   {MountedAt: timestamppb.Now()},
		"broken":    {MountedAt: timestamppb.Now(), Broken: true},
	} {
		if got := StatusOf("", reply).State; got != want {
			t.Errorf("%v is %s, want %s", reply, got, want)
		}
	}
}
