package hosts

import "testing"

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		pattern, host, port string
		want                bool
	}{
		{"Example.com", "EXAMPLE.com.", "443", true},
		{"example.com", "www.example.com", "443", false},
		{"example.com:443", "example.com", "80", false},
		{"example.com:0443", "example.com", "443", true},
		{"*.example.com", "a.b.example.com", "443", true},
		{"*.example.com", "example.com", "443", false},
		{"*.example.com", "badexample.com", "443", false},
		{"*.example.com", "other.test/.example.com", "443", false},
		{"*.2.1", "192.0.2.1", "443", false},
		{"192.0.2.1", "::ffff:192.0.2.1", "22", true},
		{"[2001:db8::1]:80", "2001:DB8:0::1", "80", true},
		{"localhost:80", "::1", "80", true},
	} {
		pattern, err := Parse(c.pattern)
		if got := (List{pattern}).Allows(Fold(c.host), c.port); err != nil || got != c.want {
			t.Errorf("%+v: %v, %v", c, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "*", "a.*.com", "https://example.com", "example.com/path", "example.com:99999", "a b", "a\x1b"} {
		if pattern, err := Parse(text); err == nil {
			t.Errorf("%q is taken for %v", text, pattern)
		}
	}
}
