package ipc

import (
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// An Error is a failure and the next step, in a form that crosses the socket.
//
// InvalidArgument means wrong usage, and Aborted a conflict or a refusal that the
// caller may override.
type Error struct {
	Code    codes.Code
	Message string
	Hint    string
}

func (e *Error) Error() string { return e.Message }

// GRPCStatus is how a server sends e.
func (e *Error) GRPCStatus() *status.Status {
	s := status.New(e.Code, strings.ToValidUTF8(e.Message, "?"))
	if hinted, err := s.WithDetails(&Hint{Text: strings.ToValidUTF8(e.Hint, "?")}); err == nil && e.Hint != "" {
		return hinted
	}
	return s
}

// AsError returns any error, from either side of the socket, as an Error.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	s := status.Convert(err)
	e := &Error{Code: s.Code(), Message: s.Message()}
	for _, detail := range s.Details() {
		if hint, ok := detail.(*Hint); ok {
			e.Hint = hint.Text
		}
	}
	return e
}
