// Package signing owns the signing of a session's commits and tags with a key that it cannot read.
//
// In the session, git takes this program for gpg or ssh-keygen. That passes the object to the
// supervisor, which runs the user's own program with the user's own key. The session chooses
// neither, nor any argument.
package signing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"parallax/agent/internal/unconfined"
	"parallax/internal/lazy"
)

const formatSSH = "ssh"

// Settings are the user's settings of git, as they were when the session began.
type Settings interface {
	Setting(key string) string
	Path(value string) string
}

// A Signer is the supervisor's side.
type Signer struct {
	runner          *unconfined.Runner
	format, program string
	key             string // as gpg names one, or the text of a public ssh key
	keyFile         string
	keyCommand      string // prints a public ssh key
	failure         atomic.Pointer[error]
}

// New returns nil unless the user has set git up for signing.
func New(runner *unconfined.Runner, git Settings) *Signer {
	s := &Signer{runner: runner, format: cmp.Or(git.Setting("gpg.format"), "openpgp"), key: git.Setting("user.signingkey")}
	if s.format == formatSSH {
		s.keyCommand = git.Setting("gpg.ssh.defaultkeycommand")
	}
	isOn := func(key string) bool {
		return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(git.Setting(key)))
	}
	if s.key == "" && s.keyCommand == "" && !isOn("commit.gpgsign") && !isOn("tag.gpgsign") {
		return nil
	}
	usual := map[string]string{"openpgp": cmp.Or(git.Setting("gpg.program"), "gpg"), "x509": "gpgsm", formatSSH: "ssh-keygen"}
	if s.program = cmp.Or(git.Setting("gpg."+s.format+".program"), usual[s.format]); strings.Contains(s.program, "/") {
		s.program = git.Path(s.program)
	}
	if s.format != formatSSH {
		s.key = cmp.Or(s.key, committer(git))
	} else if s.key != "" && !strings.HasPrefix(s.key, "key::") && !strings.HasPrefix(s.key, "ssh-") {
		s.key, s.keyFile = "", git.Path(s.key)
	}
	return s
}

// committer is the name by which git asks gpg for a key, if none is set.
func committer(git Settings) string {
	name := cmp.Or(os.Getenv("GIT_COMMITTER_NAME"), git.Setting("committer.name"), git.Setting("user.name"))
	email := cmp.Or(os.Getenv("GIT_COMMITTER_EMAIL"), git.Setting("committer.email"), git.Setting("user.email"), os.Getenv("EMAIL"))
	return name + " <" + email + ">"
}

// Secrets lists where the private key may lie.
func (s *Signer) Secrets() []string {
	if s.keyFile != "" {
		return []string{strings.TrimSuffix(s.keyFile, ".pub")}
	} else if dir := os.Getenv("GNUPGHOME"); filepath.IsAbs(dir) {
		return []string{dir}
	}
	return nil
}

// object matches the start of a commit or a tag. Nothing else that these keys sign begins so.
var object = lazy.Regexp(`\A(?:tree [0-9a-f]{40,64}\n(?:parent [0-9a-f]{40,64}\n)*author .*\ncommitter .*\n|` +
	`object [0-9a-f]{40,64}\ntype (?:commit|tree|blob|tag)\ntag .+\ntagger .*\n)`)

// answer takes a folder that the session cannot reach.
func (s *Signer) answer(ctx context.Context, dir string, asked request) (reply, error) {
	switch {
	case asked.SSH != (s.format == formatSSH):
		return reply{}, fmt.Errorf("a session signs only as you had set it up, with gpg.format %s", s.format)
	case !object().Match(asked.Object):
		return reply{}, errors.New("a session can sign and verify only commits and tags")
	case asked.SSH:
		return s.signWithSSH(ctx, dir, asked.Object)
	case os.Getenv("GNUPGHOME") != "" && !s.runner.Trusts(os.Getenv("GNUPGHOME")): // its settings can name programs
		return reply{}, errors.New("GNUPGHOME is missing, or lies where a session can write")
	case asked.Signature == nil:
		return s.run(ctx, asked.Object, "--status-fd=2", "-bsau", s.key)
	}
	file := filepath.Join(dir, "signature")
	if err := os.WriteFile(file, asked.Signature, 0o600); err != nil {
		return reply{}, err
	}
	args := []string{"--status-fd=1", "--verify", file, "-"}
	if s.format == "openpgp" { // a signature can name a server to ask for its key
		args = append([]string{"--keyid-format=long", "--no-auto-key-retrieve"}, args...)
	}
	return s.run(ctx, asked.Object, args...)
}

func (s *Signer) run(ctx context.Context, input []byte, args ...string) (reply, error) {
	var out, complaint bytes.Buffer
	code, err := s.runner.Run(ctx, unconfined.Command{Args: append([]string{s.program}, args...), In: bytes.NewReader(input), Out: &out, Err: &complaint})
	return reply{out.Bytes(), complaint.Bytes(), code}, err
}

func (s *Signer) signWithSSH(ctx context.Context, dir string, object []byte) (reply, error) {
	keyFile, err := s.sshKeyFile(ctx, dir)
	if err != nil {
		return reply{}, err
	}
	file := filepath.Join(dir, "object")
	if err := os.WriteFile(file, object, 0o600); err != nil {
		return reply{}, err
	}
	signed, err := s.run(ctx, nil, "-Y", "sign", "-n", "git", "-f", keyFile, file)
	if err == nil && signed.Code == 0 {
		signed.Out, err = os.ReadFile(file + ".sig")
	}
	return signed, err
}

// sshKeyFile writes a key that is given as text to a file. A file that the session can write could name any key in the user's agent.
func (s *Signer) sshKeyFile(ctx context.Context, dir string) (file string, err error) {
	key := s.key
	switch {
	case s.keyFile != "" && !s.runner.Trusts(s.keyFile):
		return "", fmt.Errorf("the key %s is missing, or lies where a session can write", s.keyFile)
	case s.keyFile != "":
		return s.keyFile, nil
	case key == "" && s.keyCommand == "":
		return "", errors.New("user.signingKey was not set when the session began")
	case key == "":
		if key, err = s.runner.Output(ctx, unconfined.Command{Args: []string{"/bin/sh", "-c", s.keyCommand}}); err != nil {
			return "", err
		}
	}
	key, _, _ = strings.Cut(strings.TrimPrefix(key, "key::"), "\n")
	file = filepath.Join(dir, "key")
	return file, os.WriteFile(file, []byte(key+"\n"), 0o600)
}
