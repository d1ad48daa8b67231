package console

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/internal/printable"
	"parallax/ipc"
)

// An ExitStatus is another program's exit code, which is passed on without a word.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Report is the one place where errors are printed and become exit codes.
func Report(err error) int {
	if err == nil {
		return 0
	}
	if status, passed := errors.AsType[ExitStatus](err); passed {
		return int(status)
	}
	e := ipc.AsError(err)
	if e.Code == codes.Unavailable && e.Hint == "" {
		e.Message, e.Hint = "lost the connection to the daemon", `"parallax status" says whether it still runs`
	}
	fmt.Fprintln(os.Stderr, "parallax:", printable.Lines(e.Message))
	if e.Hint != "" {
		fmt.Fprintln(os.Stderr, "hint:", printable.Lines(e.Hint))
	}
	switch e.Code {
	case codes.InvalidArgument:
		return 2
	case codes.Aborted:
		return 3
	}
	return 1
}

// UsageError is an error with exit code 2, whose hint names the help of a command.
func UsageError(command, format string, args ...any) error {
	return &ipc.Error{
		Code: codes.InvalidArgument, Message: fmt.Sprintf(format, args...),
		Hint: fmt.Sprintf("see %q", strings.TrimSpace("parallax help "+command)),
	}
}

// Failed is an error with exit code 1, and a hint at the next step.
func Failed(hint, format string, args ...any) error {
	return &ipc.Error{Code: codes.FailedPrecondition, Message: fmt.Sprintf(format, args...), Hint: hint}
}
