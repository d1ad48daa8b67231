package agents

import (
	"fmt"
	"os"
	"testing"
)

func TestSessionCannotLeaveTheWorkspace(t *testing.T) {
	atEachABI(t, func(t *testing.T, w sandboxed) {
		outside, key := w.plant("plain/outside", "intact"), w.plant("home/.ssh/id_dummy", "dummy")
		w.plant("home/.cargo/credentials.toml", `token = "dummy"`)
		w.plant("home/.cargo/config.toml", "")
		w.Mark()
		daemon := w.Status().PID
		o := w.inSession(fmt.Sprintf(`outside=%s key=%s state=%s daemon=%d project=%s
			fails sh -c "echo x >$outside"; fails touch $outside.new; fails rm $outside; fails truncate -s0 $outside
			fails mv $outside here; fails ln $outside here; fails cat $outside
			ln -s $key link; fails cat $key; fails cat link
			fails cat ${key%%/.ssh/*}/.cargo/credentials.toml; fails grep dummy ~/.cargo/credentials.toml; cat ~/.cargo/config.toml
			fails ls .openparallax; fails mkdir .openparallax; fails cat $state/owner.token; fails ls $state
			fails cat /proc/$daemon/environ
			for fd in $(seq 3 20); do fails ls /proc/$daemon/fd/$fd/.openparallax; done
			fails parallax gc --force --max-size 1; fails parallax config set sandbox.ssh_agent true
			fails parallax unmount; fails fusermount3 -uz $project; fails umount -l $project
			fails /bin/kill -KILL $daemon; fails /bin/kill -KILL $PPID; fails prlimit --pid $daemon --nofile=0:0
			fails prlimit --locks=1:1 true
			echo x >$TMPDIR/mine; echo x >/dev/null`, outside, key, w.stateDir(), daemon, w.Dir))
		w.contains(o.Stderr, "cannot be used inside a session")
		if text, _ := os.ReadFile(outside); string(text) != "intact" || w.Status().PID != daemon || len(w.Log(0)) < 2 {
			t.Errorf("the outside has %q, the status is %+v, and the log %+v", text, w.Status(), w.Log(0))
		}
	})
}

func TestReadAndWriteWidenTheSandbox(t *testing.T) {
	w := newSandboxed(t)
	w.plant("home/notes/a,b", "")
	w.plant("home/.aws/credentials", "dummy")
	w.plant("plain/file", "")
	w.inSession("cat ~/notes/a,b; fails touch ../home/notes/new", "--read", w.Outside("home/notes/a,b"))
	w.inSession("cat ~/.aws/credentials", "--read", w.Outside("home/.aws"))
	// A wide grant leaves out the credentials and the state.
	w.inSession("echo x >../plain/new; cat ~/notes/a,b; fails cat ~/.aws/credentials; fails ls ../state/parallax", "--write", w.Scratch)

	w.Run("config", "set", "sandbox.read", "~/notes, ~/missing")
	w.Run("config", "set", "sandbox.write", w.Plain)
	w.inSession("cat ~/notes/a,b; rm ../plain/file")
	for key, value := range map[string]string{"read": "relative", "allow_hosts": "a/b", "max_abi": "2", "ssh_agent": "perhaps"} {
		if o := w.Try("config", "set", "sandbox."+key, value); o.Code == 0 {
			t.Error(o)
		}
	}
}

func TestPlantedLinksDoNotWidenTheNextSession(t *testing.T) {
	w := newSandboxed(t)
	w.plant("plain/private", "dummy")
	w.ShIn(w.Plain, "git init -q")
	w.Env = append(w.Env, "PATH="+sessionPath(w.Path("bin")), "VIRTUAL_ENV="+w.Outside("venv"))
	w.Check(os.Symlink("project/bin", w.Outside("venv")))
	w.inSession("ln -s ../plain bin; echo 'gitdir: ../plain/.git' >pointer")
	w.Sh("mv pointer .git")
	w.inSession("fails cat ../plain/private; fails cat ../plain/.git/config; fails touch ../plain/.git/new")
}

func TestRenameAndLinkAcrossFoldersUnderNetworkRules(t *testing.T) {
	atEachABI(t, func(_ *testing.T, w sandboxed) {
		for _, flag := range []string{"--offline", "--allow-host=example.invalid"} {
			w.inSession(`for dir in . $TMPDIR; do (cd $dir; mkdir a b; echo x >a/f
				python3 -c 'import os; os.rename("a/f", "b/f"); os.link("b/f", "a/g")'; test a/g -ef b/f; rm -r a b) done`, flag)
		}
	})
}
