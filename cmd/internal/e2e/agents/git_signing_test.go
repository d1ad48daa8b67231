package agents

import (
	"testing"
)

const signsAndVerifies = `git commit -q --allow-empty -m signed; git tag -s -m signed v1; git verify-commit HEAD; git verify-tag v1
`

// Scenario 46.
func TestSigningWithGPG(t *testing.T) {
	w := newRepository(t, "git config --global commit.gpgsign true")
	t.Cleanup(func() { w.ShIn(w.Scratch, "gpgconf --kill gpg-agent") })
	w.Sh(`for who in 'Test <test@example.invalid>' 'Other <other@example.invalid>'; do gpg -q --batch --passphrase '' --quick-gen-key "$who" ed25519 sign never; done`)
	o := w.inSession("git init -q;" + signsAndVerifies + "fails ls " + w.Outside("home/.gnupg") + `
		sign=$(git config gpg.openpgp.program); echo text >text; fails $sign --status-fd=2 -bsau Test <text; fails $sign --export-secret-keys
		git config user.signingkey Other; git commit -q --allow-empty -m second`)
	w.contains(o.Stderr, "only commits and tags")
	w.inSession("git commit -q --allow-empty -m third")
	if got := w.Sh("git verify-tag v1 2>/dev/null; git log --format='%G? %GS' | uniq"); got != "G Test <test@example.invalid>\n" {
		t.Errorf("the signatures are %q", got)
	}
}

func TestSigningWithSSH(t *testing.T) {
	// The key lies in a folder that a session can read.
	const setup = `git init -q project; mkdir -p home/bin; ssh-keygen -q -t ed25519 -N '' -f home/bin/key; cd project
		echo "test@example.invalid $(cat ~/bin/key.pub)" >~/signers; git config gpg.ssh.allowedSignersFile ~/signers
		git config --global gpg.format ssh; git config commit.gpgsign true;`
	const withAgent = `printf '#!/bin/sh\necho used >~/used; exec ssh-agent sh -c "ssh-add -q ~/bin/key; ssh-keygen $*"' >~/signer; chmod +x ~/signer
		git config --global gpg.ssh.program ~/signer;`
	for name, key := range map[string]string{
		"private key": "git config user.signingkey '~/bin/key'; touch ~/used",
		"literal key": withAgent + `git config --global user.signingkey "key::$(cat ~/bin/key.pub)"`,
		"key command": withAgent + `git config --global gpg.ssh.defaultKeyCommand "cat $HOME/bin/key.pub"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, setup+key)
			w.Env = append(w.Env, "PATH="+sessionPath(w.Outside("home/bin")))
			script := signsAndVerifies + "fails git -c gpg.format=openpgp commit -q --allow-empty -m other"
			if name == "private key" {
				script += "; cat " + w.Outside("home/bin/key.pub") + "; fails cat " + w.Outside("home/bin/key")
			}
			w.inSession(script)
			w.Sh("test -e ~/used; git config gpg.ssh.program ssh-keygen; git verify-commit HEAD; git verify-tag v1")
		})
	}
}

func TestTheSupervisorRunsNoProgramOfTheSessions(t *testing.T) {
	w := newRepository(t, "cd project; git init -q; git config gpg.program ./bin/gpg; git config commit.gpgsign true")
	w.Env = append(w.Env, "PATH="+sessionPath(w.Path("bin")))
	w.inSession(`mkdir bin; printf '#!/bin/sh\ntouch %s' ` + w.Outside("escaped") + " | tee bin/gpg >bin/git; chmod +x bin/*")
	w.contains(w.inSession("fails /usr/bin/git commit -q --allow-empty -m signed").Stderr, "lies where a session can write")
	w.Sh("test ! -e ../escaped")
}
