package agents

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallax/internal/fspath"
)

// opencode keeps the conversations of all projects in one SQLite database, beside logins. So rows are
// copied, by a script that opencode's own program runs as the Bun that it is built on.
//
//go:embed opencode.js
var copyConversations string

const (
	opencodeDatabase   = "opencode.db"
	conversationLedger = "conversations.json"
)

// carryConversations must have the home to itself, since SQLite follows symlinks.
func (st *state) carryConversations(inward bool) error {
	i := slices.IndexFunc(st.folders, func(f folder) bool { return strings.HasPrefix(f.Path, "$XDG_DATA_HOME/") })
	if i < 0 || st.binary == "" || st.OTR && !inward {
		return nil
	}
	at := st.folders[i].file(opencodeDatabase)
	own := filepath.Join(st.Home.Path(), at.own)
	if inward && !fspath.Exists(at.users) || !inward && !fspath.Exists(own) {
		return nil
	} else if err := st.checkDatabase(at.own); err != nil {
		return err
	} else if !fspath.Exists(at.users) { // opencode makes the user's tables, and never the session
		if _, err := st.runOpencode("XDG_DATA_HOME="+filepath.Dir(st.folders[i].users), nil, "db", "--pure", "SELECT 1"); err != nil {
			return err
		}
	}
	request := object{"users": at.users, "own": own, "inward": inward, "folders": []string{st.Project, st.Home.Path()}, "checkouts": append([]string{}, st.checkouts...)}
	if ledger, _ := read(st.bases.OpenFile, conversationLedger); json.Valid(ledger) && fspath.Exists(own) {
		request["ledger"] = json.RawMessage(ledger)
	}
	if st.OTR {
		request["room"] = maxResume
	}
	ledger, err := st.runOpencode("BUN_BE_BUN=1", []byte(compact(request)), "--no-install", "-e", copyConversations)
	if err != nil {
		return err
	}
	return write(st.bases, conversationLedger, ledger)
}

// checkDatabase wants none of its files to lead elsewhere.
func (st *state) checkDatabase(name string) error {
	if dir := filepath.Join(st.Home.Path(), filepath.Dir(name)); fspath.Resolve(dir) != dir {
		return fmt.Errorf("the way to %s leads through a symlink", dir)
	}
	for _, ending := range []string{"", "-wal", "-shm", "-journal"} {
		if info, err := st.inside.Lstat(name + ending); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular()) {
			return fmt.Errorf("%s is not a regular file", name+ending)
		}
	}
	return nil
}

// runOpencode runs it unconfined, so far from the project and with no settings.
func (st *state) runOpencode(setting string, input []byte, args ...string) ([]byte, error) {
	const patience = 2 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	empty, err := os.MkdirTemp(st.Scratch, "opencode-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, st.binary, args...)
	command.Env = []string{"HOME=" + empty, "TMPDIR=" + empty, "PATH=/usr/bin:/bin", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_PROJECT_CONFIG=1", setting}
	command.Dir, command.Stdin, command.Stderr, command.WaitDelay = empty, bytes.NewReader(input), &complaint, time.Second
	output, err := command.Output()
	if err != nil {
		_, cause, _ := strings.Cut(complaint.String(), "Error: ")
		cause, _, _ = strings.Cut(cause, "\n")
		return nil, fmt.Errorf("copy the rows of %s: %s", opencodeDatabase, cmp.Or(cause, err.Error()))
	}
	return output, nil
}

// opencodeBinary returns the file of that program if it is no script and no session can change it, or else "".
func (st *state) opencodeBinary(program string) string {
	if st.Hooks.Launch != "opencode" || st.at > 0 {
		return ""
	}
	path := locate(program)
	if path == "" || st.Writable == nil || st.Writable(path) || string(startOf(os.DirFS("/"), path[1:], 4)) != "\x7fELF" {
		return ""
	}
	return path
}
