package shield

import (
	"slices"
	"testing"
)

// FuzzPolicyText checks that a text is refused whole, or has a preset under which what is critical stays blocked.
func FuzzPolicyText(f *testing.F) {
	f.Add([]byte(samplePolicy))
	f.Add([]byte("\xff\xfev\x00"))
	f.Add([]byte("version: 1\npreset: !!str &p strict\n---\ndeny: [{<<: *p}]\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := ParsePolicy(text)
		if err != nil && (err.Error() == "" || p.Preset() != "default") {
			t.Fatalf("%q leaves the preset %s", err, p.Preset())
		}
		if !slices.Contains([]string{"default", "strict", "permissive"}, p.Preset()) || p.Decision(Critical) != Block {
			t.Fatalf("the preset is %q", p.Preset())
		}
	})
}
