package sandbox

import (
	"testing"

	"parallax/engine/internal/hosts"
	"parallax/ipc"
)

func TestFlagsAndSettingsChooseTheNetwork(t *testing.T) {
	pattern, err := hosts.Parse("configured.example")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		request    *ipc.OpenSandboxRequest
		configured hosts.List
		kind       string // empty for an error
		hosts      int
	}{
		{&ipc.OpenSandboxRequest{}, nil, networkOpen, 0},
		{&ipc.OpenSandboxRequest{}, hosts.List{pattern}, networkProxy, 1},
		{&ipc.OpenSandboxRequest{AllowHosts: []string{"a.example"}}, hosts.List{pattern}, networkProxy, 2},
		{&ipc.OpenSandboxRequest{Offline: true}, hosts.List{pattern}, networkOffline, 0},
		{&ipc.OpenSandboxRequest{Offline: true, AllowHosts: []string{"a.example"}}, nil, "", 0},
		{&ipc.OpenSandboxRequest{AllowHosts: []string{"https://a.example/"}}, nil, "", 0},
	} {
		got, err := networkOf(test.request, test.configured)
		if got.kind != test.kind || len(got.hosts) != test.hosts || (err != nil) != (test.kind == "") {
			t.Errorf("%v with %v gives %v: %v", test.request, test.configured, got, err)
		}
	}
}
