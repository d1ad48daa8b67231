package rest

import (
	"encoding/json"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata/openapi.json")

// The document follows the code, so a renamed field would otherwise pass unnoticed.
func TestTheAPIIsAsPromised(t *testing.T) {
	const promise = "testdata/openapi.json"
	document, err := new(Server).document(t.Context(), empty{})
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.MarshalIndent(document, "", " ")
	got = append(got, '\n')
	if err == nil && *update {
		err = os.WriteFile(promise, got, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(promise)
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Errorf("the API has changed (%v); if it has only grown, run this test with -update:\n%s", err, diff)
	}
}

func TestALinkWorksOnceAndSoon(t *testing.T) {
	var codes loginCodes
	now := time.Now()
	if codes.redeem("", now) {
		t.Error("no code was taken for one")
	}
	early, late := codes.issue(now), codes.issue(now)
	if !codes.redeem(early, now.Add(codeLifetime-time.Second)) || codes.redeem(early, now) {
		t.Error("a code did not work exactly once")
	}
	if codes.redeem(late, now.Add(codeLifetime+time.Second)) {
		t.Error("a code outlived its time")
	}
}

func FuzzPathsRoundTrip(f *testing.F) {
	for _, name := range []string{"a", "caf\xe9", `"a"`, `"`, `a\x41`, "\u202e\n\x7f", "\uFFFD\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var back path
		if err := json.Unmarshal(marshal(path(name)), &back); err != nil || string(back) != name {
			t.Errorf("%q came back as %q: %v", name, back, err)
		}
	})
}
