package proxy

import "testing"

func TestANameCannotLeadToALocalAddress(t *testing.T) {
	for _, c := range []struct {
		host, resolved string
		want           bool
	}{
		{"example.com", "192.0.2.1:80", true},
		{"example.com", "127.0.0.1:80", false},
		{"example.com", "[::ffff:127.0.0.1]:80", false},
		{"example.com", "0.0.0.0:80", false},
		{"example.com", "[fe80::1]:80", false},
		{"127.0.0.1", "127.0.0.1:80", true},
		{"localhost", "[::1]:80", true},
	} {
		if err := mayResolve(c.host, c.resolved); (err == nil) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
