package signing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"parallax/ipc"
)

const (
	// Name is that of the link to this program which git runs.
	Name = "parallax-sign"
	// dirVariable names the folder of the signer's socket.
	dirVariable = "PARALLAX_SIGNER"
)

// maxRequest leaves room for an object of 8 MiB.
const maxRequest = 12 << 20

type request struct {
	SSH       bool
	Object    []byte
	Signature []byte // to verify; nil asks for one
}

// A reply is how the user's program has ended.
type reply struct {
	Out, Err []byte
	Code     int
}

// Serve makes the folder dir, with a link to self and a socket, and answers there until stop is called.
// It returns the variables that make git use them.
func (s *Signer) Serve(ctx context.Context, dir, self string) (env []string, stop func(), _ error) {
	link := filepath.Join(dir, Name)
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(self, link)); err != nil {
		return nil, nil, err
	}
	listener, err := ipc.Listen(dir)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		for { // one at a time, as each may ask for a passphrase or a touch
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serve(ctx, conn, dir)
		}
	}()
	settings := [][2]string{{"gpg." + s.format + ".program", link}}
	if s.keyCommand != "" && s.key == "" && s.keyFile == "" { // git would run the command in the session
		settings = append(settings, [2]string{"user.signingkey", link})
	}
	return append(asVariables(settings), dirVariable+"="+dir), func() { _ = listener.Close() }, nil
}

// asVariables adds settings to those that the user passes git in the environment.
func asVariables(settings [][2]string) (env []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // it may be unset
	for _, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// Failure returns why the last request that did not reach the user's program failed. Older versions of git do not say.
func (s *Signer) Failure() error {
	if last := s.failure.Load(); last != nil {
		return *last
	}
	return nil
}

func (s *Signer) serve(ctx context.Context, conn net.Conn, parent string) {
	defer conn.Close()
	var asked request
	var answer reply
	dir, err := os.MkdirTemp(parent, "")
	if err == nil {
		defer os.RemoveAll(dir)
		err = errors.Join(conn.SetReadDeadline(time.Now().Add(time.Minute)), json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&asked))
	}
	if err == nil {
		answer, err = s.answer(ctx, dir, asked)
	}
	if err != nil {
		s.failure.Store(&err)
		answer = reply{Err: []byte("parallax: " + err.Error() + "\n"), Code: 1}
	}
	_ = json.NewEncoder(conn).Encode(answer) // git may have been killed
}
