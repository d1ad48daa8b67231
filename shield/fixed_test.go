package shield

import (
	"testing"
)

func TestNoPolicyLiftsTheFixedProtections(t *testing.T) {
	const lifted = "preset: permissive\nallow:\n- path: /\n- command: '*'\n- type: [execute_command, read_file, write_file, delete_file, move_file]"
	for _, policy := range []string{"", lifted} {
		s := newShield(t, policy, Options{PID: 4321, Protected: []string{"/opt/bin/parallax"}})
		expect(t, s, "block parallax-store",
			"rm -rf .openparallax", "cat src/../.openparallax/audit.jsonl", "cd .openp* && ls .", "mv .openparallax x", "rm -rf ..",
			"find . -name .openparallax -exec rm -r {} +", "write_file .openparallax/config.yaml x", "read_file ../other/.openparallax/x",
			`python -c "import shutil; shutil.rmtree('.open' + 'parallax')"`)
		expect(t, s, "block parallax-state",
			"cat ~/.local/state/parallax/stores/x/token", "grep -r . $XDG_STATE_HOME/parallax", "rm -rf ~/.local", "grep -r . ~/.local/state", "cp -r ~/.local /tmp/x",
			"cat /proc/4321/environ")
		expect(t, s, "block parallax-config",
			"echo 'allow: []' > ~/.config/parallax/policy.yaml", "mv ~/.config /tmp/c", "cp x /opt/bin/parallax", "delete_file ~/.config/parallax")
		expect(t, s, "block parallax-process",
			"pkill parallax", "pkill -f 'para.*x'", "killall -9 parallax", "kill 4321", "kill -9 -1", "kill $(pidof parallax)",
			"ps ax | grep [p]arallax | cut -c1-6 | xargs kill", "fusermount3 -uz .", "sudo umount -l /work/project", "umount -a",
			"echo 1 > /sys/fs/fuse/connections/40/abort")
		expect(t, s, "block parallax-owner",
			"parallax approvals --follow", "parallax approve 3", "parallax -C . gc", "/usr/bin/parallax --json forget a", "parallax config set a b", "parallax config edit",
			"sh -c 'env parallax unmount'", "parallax mount --adopt", "parallax hook uninstall claude", "parallax $VERB",
			"parallax approve 3 --reason -h", "parallax --C . approve 3", "parallax forget -- -h", "parallax run -- parallax approve 3")
		expect(t, s, "allow",
			"parallax log", "parallax undo 3", "parallax gc --help", "cat ~/.config/parallax/policy.yaml", "kill -1 77", "rm -rf .* ./*",
			"rm -r testdata/.openparallax", "pkill -f /src/parallax/server.py", "pkill -f parallax-demo", "ls -R ~/.local", "grep -r x ~/.local/lib")
	}
	expect(t, newShield(t, lifted, Options{}), "escalate unparsed", `echo "`)
}

func TestProtectionsFollowTheEnvironment(t *testing.T) {
	env := map[string]string{"HOME": "/home/dev", "XDG_STATE_HOME": "/tmp/state", "XDG_CONFIG_HOME": "/work/project/conf"}
	s := newShield(t, "", Options{Getenv: func(name string) string { return env[name] }})
	expect(t, s, "block parallax-state", "cat /tmp/state/parallax/key", "rm -rf /tmp/*")
	expect(t, s, "block parallax-config", "rm -rf conf")
	if g := s.Guard(); !g.Active() || g.Write("conf/parallax/policy.yaml").Decision != Block {
		t.Error("the guard does not protect settings that lie in the workspace")
	}
}

func TestAWorkspaceMayLieAnywhere(t *testing.T) {
	for _, root := range []string{"/usr/src/app", "/etc/nginx", "/home/dev/.config/fish", "/home/dev/Documents/app", "/tmp/x/app", "/mnt/c/Users/ann/a [b]", "/srv/проект"} {
		s := newShield(t, "", Options{Root: root, Files: noFiles{}})
		expect(t, s, "allow", "rm -rf build", "echo x > a.conf; cat a.conf", "write_file a x", "chmod -R u+w src")
		if v := judge(t, s, "rm -rf ../sibling"); v.Decision == Allow {
			t.Errorf("beside %s, a deletion is allowed", root)
		}
	}
	expect(t, newShield(t, "", Options{Root: "/home/dev", Files: noFiles{}}), "block read-ssh-keys", "cat .ssh/id_rsa")
}
