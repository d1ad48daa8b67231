package config

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"parallax/shield"
)

const sample = `# Réglages
chronicle:
  durability: strict
  max_size: 500MB # a small disk
  regenerable:
    - build
    - "*.egg-info"
`

func parse(t *testing.T, text string) Layer {
	t.Helper()
	layer, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return layer
}

func TestLayersOverrideTheDefaults(t *testing.T) {
	got := Merge(parse(t, sample+"  max_age_days: 0.5\nshield.evaluator: {url: 'http://localhost/v1', model: small}\n"),
		parse(t, "chronicle: {max_size: 0, regenerable: [], durability: }\nshield.evaluator.url: none"))
	want := Config{Durability: Strict, MaxSnapshots: 100000, MaxAge: 12 * time.Hour, MinAge: day, Settings: []Setting{
		{"chronicle.durability", "strict", User}, {"chronicle.max_snapshots", "100000", Default},
		{"chronicle.max_age_days", "0.5", User}, {"chronicle.max_size", "0", Workspace},
		{"chronicle.min_age", "1d", Default}, {"chronicle.regenerable", "", Workspace},
		{"baseline.max_file_size", "64MiB", Default}, {"baseline.max_size", "4GiB", Default},
		{"shield.approval_timeout", "5m", Default}, {"shield.evaluator.url", "none", Workspace}, {"shield.evaluator.model", "small", User},
		{"shield.evaluator.key_env", "none", Default}, {"shield.evaluator.key_file", "none", Default},
		{"shield.evaluator.timeout", "30s", Default}, {"shield.evaluator.per_minute", "10", Default}, {"shield.evaluator.per_day", "100", Default},
		{"sandbox.read", "", Default},
		{"sandbox.write", "", Default},
		{"sandbox.allow_hosts", "", Default},
		{"sandbox.env", "", Default},
		{"sandbox.ssh_agent", "false", Default},
		{"sandbox.max_abi", "0", Default},
	}}
	want.ApprovalTimeout, want.Evaluator = 5*time.Minute, Evaluator{Endpoint: Endpoint{Model: "small"}, Timeout: 30 * time.Second, PerMinute: 10, PerDay: 100}
	want.Classifier, want.API = Classifier{Mode: "sidecar", Addr: "localhost:8090"}, API{Addr: "127.0.0.1:0"}
	want.BaselineFileSize, want.BaselineSize = 64<<20, 4<<30
	want.Chat = Chat{Timeout: 5 * time.Minute, Context: 100000, MaxSteps: 100}
	got.Flow, got.Settings = Flow{}, got.Settings[:len(want.Settings)]
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(shield.Labels{})); diff != "" {
		t.Error(diff)
	}
}

func TestFlowSettings(t *testing.T) {
	flow := Merge(Layer{}, parse(t, "shield.flow:\n  Mode: Audit\n  labels: {critical: [keys/]}\n  command: [Critical = BLOCK, internal=ask]\n")).Flow
	levels := []shield.Level{flow.Labels.Of("a/keys/k"), flow.Labels.Of(".env"), flow.Labels.Of(".env.example")}
	if flow.Mode != AuditOnly || !slices.Equal(levels, []shield.Level{shield.LevelCritical, shield.LevelConfidential, shield.LevelPublic}) {
		t.Errorf("the mode is %s, and the levels are %v", flow.Mode, levels)
	}
	want := map[shield.Level]shield.Decision{shield.LevelInternal: shield.Escalate, shield.LevelCritical: shield.Block}
	if diff := cmp.Diff(want, flow.Table[shield.SinkCommand]); diff != "" {
		t.Error(diff)
	}
	for _, bad := range []string{"network: secret=ask", "network: critical", "network: [critical=ask, critical=block]", "labels.internal: ../a"} {
		if _, err := Parse([]byte("shield.flow." + bad)); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestTheTemplateHasEveryDefault(t *testing.T) {
	if set := parse(t, string(Template())).values; len(set) != 0 {
		t.Errorf("the template sets %v", set)
	}
	for _, k := range keys {
		if got := parse(t, strings.Replace(string(Template()), "#"+k.name, k.name, 1)).values[k.name]; got != k.preset {
			t.Errorf("the template has %s at %q, want %q", k.name, got, k.preset)
		}
	}
}

func TestValues(t *testing.T) {
	const refused = "refused"
	for name, forms := range map[string]map[string]string{
		"durability":    {" Strict ": "strict", "fast": refused, "": refused}, //nolint:gocritic // the spaces are the case
		"max_snapshots": {"0": "0", "010": "10", "100,000": "100000", "1_000": "1000", "1,5": refused, "1.000": refused, "-1": refused},
		"max_age_days":  {"0.50": "0.5", "7": "7", "NaN": refused, "inf": refused, "-1": refused, "1,5": refused, "1e9": refused},
		"max_size": {
			"500MB": "500MB", "2 GiB": "2GiB", "10m": "10MB", "1.5gib": "1536MiB", "1,048,576": "1MiB", "123": "123", "0": "0",
			"1,5GB": refused, "0,500GB": refused, "0.5": refused, "-1": refused, "9EB": refused, "GB": refused, "": refused,
		},
		"min_age": {
			"0": "0", "90s": "90s", "30m": "30m", "12H": "12h", "24h": "1d", "2 weeks": "2w", "1h30m": "90m", "1.5d": "36h",
			"5": refused, "3M": refused, "1y": refused, "-1h": refused, "99999w": refused, "": refused,
		},
		"regenerable": {
			"a,b": "a, b", `[a, "*.o"]`: "a, *.o", "- a\n- b": "a, b", "**/dist/, [Bb]in": "dist, [Bb]in", "[]": "", "": "",
			"a/b": refused, "[a": refused, "[*.o]": refused, "[[a]]": refused, strings.Repeat("a,", 257): refused,
		},
	} {
		for form, want := range forms {
			change, err := NewChange("chronicle."+name, form)
			if err != nil {
				change.value = refused
			}
			if change.value != want {
				t.Errorf("%s %q is %q (%v), want %q", name, form, change.value, err, want)
			}
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	in := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := map[string]string{"chronicle.durability": "strict", "chronicle.max_size": "500MB", "chronicle.regenerable": "build, *.egg-info"}
	for _, text := range []string{
		sample, "---\n" + sample + "...\n", in(unicode.UTF8BOM),
		in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		strings.ReplaceAll(sample, "\n", "\r"),
		"Chronicle.Durability: STRICT\nCHRONICLE:\n  Max-Size: '500 mb'\nchronicle.regenerable: build, *.egg-info",
	} {
		if got := parse(t, text).values; !maps.Equal(got, want) {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"chronicle:\r\n  max_sise: 1GB":                     `line 2: unknown key "chronicle.max_sise"`,
		"\nmax_size:":                                       `line 2: unknown key "max_size"`,
		"\n\nchronicle.min_age: soon":                       `line 3: chronicle.min_age: "soon" is not a duration`,
		"chronicle.min_age: [1d]":                           "line 1: chronicle.min_age takes a single value",
		"chronicle.min_age: 1d\nchronicle:\n  min_age: 2d":  "line 3: chronicle.min_age is already set on line 1",
		"chronicle:\n  max_size=1GB":                        `line 2: expected "key: value"`,
		"chronicle:\n  regenerable:\n    - *_cache":         "line 3: unknown anchor",
		"\n# R\xe9glages":                                   "line 2: invalid trailing UTF-8 octet; save the file as UTF-8",
		"#\x00 \x00a\x00":                                   "line 1: control characters are not allowed; save the file as UTF-8",
		"chronicle:\n\tmin_age: 0\n  max_size: 0":           "line 2: found character that cannot start any token; indent with spaces",
		"chronicle.min_age:\u00a01d":                        `line 1: expected "key: value"`,
		"a: b: c":                                           "line 1: mapping values",
		"# a\n# \x07":                                       "line 2: control characters",
		strings.Repeat("\n", maxFileSize) + "chronicle: {}": "larger than 1 MiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %s", text, err, want)
		}
	}
}

var edits = []struct{ before, key, value, after string }{
	{"", "min_age", "2h", "chronicle.min_age: 2h\n"},
	{"# only\n\n# this", "min_age", "2h", "# only\n\n# this\nchronicle.min_age: 2h\n"},
	{sample, "max_size", "1 gb", strings.Replace(sample, "500MB", "1GB", 1)},
	{sample + "\n# end\n", "min_age", "0", sample + "  min_age: 0\n\n# end\n"},
	{"chronicle:\n    regenerable: # mine\n    - a # first\n    # - b\n    - c\n\n    min_age: 0\n", "regenerable", "*.o,null",
		"chronicle:\n    regenerable: [\"*.o\", \"null\"] # mine\n    # first\n    # - b\n\n    min_age: 0\n"},
	{"chronicle.regenerable: [\n  a,\n]\n", "regenerable", "", "chronicle.regenerable: []\n"},
	{"\ufeffChronicle:\r\n  Min_Age: soon\r\n", "min_age", "1d", "Chronicle:\r\n  Min_Age: 1d\r\n"},
	{"chronicle.min_age: 1d\nchronicle.min_age: 2d\n", "min_age", "3d", "chronicle.min_age: 3d\n"},
	{"---\nchronicle:\n...\n", "min_age", "3d", "---\nchronicle:\nchronicle.min_age: 3d\n...\n"},
	{"chronicle: {min_age: 0, max_size: 1} # why\n", "min_age", "3d", "chronicle:\n  # why\n  min_age: 3d\n  max_size: 1\n"},
	{"{}\n", "min_age", "3d", "chronicle.min_age: 3d\n"},
	{"{ } # none\n", "min_age", "3d", "# none\nchronicle.min_age: 3d\n"},

	{"chronicle.max_size: huge\n", "min_age", "3d", ""},
	{"chronicle.min_age: &none 0\nchronicle.max_size: *none\n", "min_age", "3d", ""},
}

func TestAChangeKeepsTheRestOfTheFile(t *testing.T) {
	for _, e := range edits {
		change, err := NewChange("chronicle."+e.key, e.value)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := change.Apply([]byte(e.before)); (err != nil) != (e.after == "") || err == nil && string(got) != e.after {
			t.Errorf("setting %s in %q gives %q (%v), want %q", e.key, e.before, got, err, e.after)
		}
	}
}

// FuzzParse checks that a value has one spelling, and that a change touches only its key.
func FuzzParse(f *testing.F) {
	for i, e := range edits {
		f.Add([]byte(e.before), uint8(i), e.value)
	}
	f.Fuzz(func(t *testing.T, text []byte, n uint8, value string) {
		before, invalid := Parse(text)
		for name, usual := range before.values {
			k, _ := findKey(name)
			if again, err := k.check(usual); err != nil || again != usual {
				t.Fatalf("%s %q reads back as %q (%v)", name, usual, again, err)
			}
		}
		k := keys[int(n)%len(keys)]
		change, err := NewChange(k.name, value)
		if err != nil {
			change = Change{k, k.preset}
		}
		if _, err := change.Apply(Template()); err != nil {
			t.Fatalf("%s %q cannot be written: %v", k.name, value, err)
		}
		text, err = change.Apply(text)
		if err == nil && invalid == nil {
			before.values[k.name] = change.value
			if after := parse(t, string(text)); !maps.Equal(after.values, before.values) {
				t.Fatalf("%q sets %v, want %v", text, after.values, before.values)
			}
		}
	})
}
