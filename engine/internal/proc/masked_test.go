package proc

import "testing"

func TestMaskedKnowsWhereAnArgumentEnds(t *testing.T) {
	got := Masked([]string{"env", "PASSWORD=ab cd", "tool", "--password=a&b", "--token=abc", "two words"})
	if want := "env 'PASSWORD=[redacted]' tool '--password=[redacted]' --token=[redacted] 'two words'"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
