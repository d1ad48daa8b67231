package actor

import "testing"

func TestWhichCommandsHaveSomeoneAtThem(t *testing.T) {
	for command, want := range map[string]bool{
		"-bash": true, "/bin/zsh -l -i": true, "bash --init-file /opt/editor/integration.sh": true,
		"vim a.go": true, "node /usr/bin/claude --resume": true, "python3 /opt/bin/aider": true,
		"bash logger.sh": false, "sh -c 'while :; do date; done'": false, "node server.js": false, "npm run dev": false, "": false,
	} {
		if got := isAttended(command); got != want {
			t.Errorf("%q: got %v", command, got)
		}
	}
}
