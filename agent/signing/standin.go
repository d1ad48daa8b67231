package signing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"parallax/ipc"
)

// StandIn is this program as git runs it in a session, with the arguments of gpg or ssh-keygen. It returns the exit code.
func StandIn(args []string) int {
	code, err := standIn(os.Getenv(dirVariable), args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "parallax:", err)
		return 1
	}
	return code
}

func standIn(dir string, args []string) (code int, err error) {
	asked := request{SSH: len(args) > 2 && args[0] == "-Y"}
	switch verify := slices.Index(args, "--verify"); {
	case asked.SSH && args[1] != "sign":
		return 0, verifyWithSSH(args)
	case asked.SSH:
		asked.Object, err = os.ReadFile(args[len(args)-1])
	case verify >= 0 && verify+1 < len(args):
		if asked.Signature, err = os.ReadFile(args[verify+1]); err == nil {
			asked.Object, err = io.ReadAll(os.Stdin)
		}
	case slices.Contains(args, "-bsau"):
		asked.Object, err = io.ReadAll(os.Stdin)
	default:
		err = errors.New("only git runs this, to sign or verify a commit or a tag")
	}
	if err != nil {
		return 0, err
	}
	answer, err := ask(dir, asked)
	if err != nil {
		return 0, fmt.Errorf("ask the supervisor for a signature: %w", err)
	}
	_, _ = os.Stderr.Write(answer.Err) // git says so if it misses the status
	if asked.SSH && answer.Code == 0 {
		return 0, os.WriteFile(args[len(args)-1]+".sig", answer.Out, 0o600)
	}
	_, err = os.Stdout.Write(answer.Out)
	return answer.Code, err
}

// verifyWithSSH needs only the list of allowed signers, so it stays in the session.
func verifyWithSSH(args []string) error {
	program, err := exec.LookPath("ssh-keygen")
	if err != nil {
		return err
	}
	return syscall.Exec(program, append([]string{program}, args...), os.Environ())
}

func ask(dir string, asked request) (answer reply, _ error) {
	conn, err := ipc.DialSocket(context.Background(), dir)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(asked); err != nil {
		return answer, err
	}
	return answer, json.NewDecoder(conn).Decode(&answer)
}
