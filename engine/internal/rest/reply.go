package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/codes"

	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

const seeDocument = "see " + prefix + "/openapi.json"

// A failure is the body of every response that is not a success.
type failure struct {
	status  int
	Code    string           `json:"error" doc:"A name for the status, such as not_found."`
	Message string           `json:"message"`
	Hint    string           `json:"hint,omitempty" doc:"The next step."`
	Outcome *apijson.Outcome `json:"outcome,omitempty" doc:"What a rollback or an undo would do, if conflicts have stopped it or its plan is not the expected one."`
}

func (f *failure) Error() string { return f.Message }

func refuse(status int, hint, format string, args ...any) *failure {
	return &failure{status: status, Code: statusNames[status], Message: fmt.Sprintf(format, args...), Hint: hint}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, seeDocument, format, args...)
}

// statusOfCode is the one place where the engine's errors become HTTP statuses. Any other code is a 500.
var statusOfCode = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.Aborted:            http.StatusConflict,
	codes.FailedPrecondition: http.StatusUnprocessableEntity,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unavailable:        http.StatusServiceUnavailable,
}

var statusNames = map[int]string{
	http.StatusBadRequest:            "invalid",
	http.StatusUnauthorized:          "unauthenticated",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "not_found",
	http.StatusMethodNotAllowed:      "wrong_method",
	http.StatusConflict:              "conflict",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnsupportedMediaType:  "not_json",
	http.StatusUnprocessableEntity:   "refused",
	http.StatusTooManyRequests:       "exhausted",
	http.StatusInternalServerError:   "internal",
	http.StatusServiceUnavailable:    "unavailable",
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	e := ipc.AsError(err)
	return refuse(cmp.Or(statusOfCode[e.Code], http.StatusInternalServerError), e.Hint, "%s", e.Message)
}

func writeError(w http.ResponseWriter, err error) {
	f := failureOf(err)
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, f.status, f)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(value)) // it fails only if the caller has gone
}

// marshal returns one line, with its end, that is safe to print on a terminal.
func marshal(value any) []byte {
	line, err := printable.Marshal(value)
	if err != nil {
		return marshal(failureOf(err))
	}
	return append(line, '\n')
}
