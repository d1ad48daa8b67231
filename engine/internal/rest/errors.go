package rest

import (
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

const seeDocument = "see " + prefix + "/openapi.json"

// A failure is the body of every response that is not a success.
type failure struct {
	status  int
	Code    string   `json:"error" doc:"A name for the status, such as not_found."`
	Message string   `json:"message"`
	Hint    string   `json:"hint,omitempty" doc:"The next step."`
	Outcome *outcome `json:"outcome,omitempty" doc:"Of an undo that conflicts have stopped."`
}

func (f *failure) Error() string { return f.Message }

func refuse(status int, hint, format string, args ...any) *failure {
	return &failure{status: status, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, seeDocument, format, args...)
}

// statuses gives each status its name, and the engine's codes that end in it.
var statuses = [...]struct {
	status int
	name   string
	code   codes.Code
}{
	{http.StatusBadRequest, "invalid", codes.InvalidArgument},
	{http.StatusUnauthorized, "unauthenticated", codes.Unauthenticated},
	{http.StatusForbidden, "forbidden", codes.PermissionDenied},
	{http.StatusNotFound, "not_found", codes.NotFound},
	{status: http.StatusMethodNotAllowed, name: "wrong_method"},
	{http.StatusConflict, "conflict", codes.Aborted},
	{status: http.StatusRequestEntityTooLarge, name: "too_large"},
	{status: http.StatusUnsupportedMediaType, name: "not_json"},
	{http.StatusUnprocessableEntity, "refused", codes.FailedPrecondition},
	{http.StatusTooManyRequests, "exhausted", codes.ResourceExhausted},
	{http.StatusServiceUnavailable, "unavailable", codes.Unavailable},
}

// failureOf is the one place where errors become statuses.
func failureOf(err error) *failure {
	f, ours := errors.AsType[*failure](err)
	e := ipc.AsError(err)
	if !ours {
		f = &failure{Message: e.Message, Hint: e.Hint}
	}
	for _, s := range statuses {
		if s.status == f.status || !ours && s.code == e.Code {
			f.status, f.Code = s.status, s.name
			return f
		}
	}
	f.status, f.Code = http.StatusInternalServerError, "internal"
	return f
}

func writeError(w http.ResponseWriter, err error) {
	f := failureOf(err)
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, f.status, f)
}
