package rest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc"

	"parallax/cow"
	"parallax/internal/printable"
)

// A path is a file name of any bytes. As on the command line, one that is not UTF-8, or
// that begins with a double quote, travels in double quotes with backslash escapes.
type path string

func (p path) MarshalText() ([]byte, error) {
	if s := string(p); utf8.ValidString(s) && !strings.HasPrefix(s, `"`) {
		return []byte(s), nil
	}
	return []byte(strconv.Quote(string(p))), nil
}

func (p *path) UnmarshalText(text []byte) error { return p.parse(string(text)) }

func (p *path) parse(text string) error {
	if strings.HasPrefix(text, `"`) {
		plain, err := strconv.Unquote(text)
		if err != nil {
			return fmt.Errorf("the path %.200q begins with a double quote, and is not properly quoted", text)
		}
		text = plain
	}
	*p = path(text)
	return nil
}

func pathOf(name []byte) path { return path(name) }

// bytes is the path as the engine takes it. Lists give a directory with a slash at its end.
func (p path) bytes() []byte { return []byte(cmp.Or(strings.TrimSuffix(string(p), "/"), string(p))) }

// An id is that of a snapshot. It is never 0, which the engine would take for "the latest".
type id uint64

func (i *id) UnmarshalJSON(text []byte) error {
	if err := i.parse(string(text)); err != nil {
		return fmt.Errorf("%.40s is not an id: %w", text, err)
	}
	return nil
}

func (i *id) parse(text string) error {
	number, err := strconv.ParseUint(text, 10, 63)
	*i = id(number)
	if err != nil || number == 0 {
		return errors.New("an id is a whole number, from 1 up")
	}
	return nil
}

// A moment is an id, or "now".
type moment uint64

func (m *moment) parse(text string) error {
	if text == "now" {
		*m = moment(cow.Now)
		return nil
	}
	return (*id)(m).parse(text)
}

const defaultLimit, maxLimit = 100, 1000

// A limit is the size of a page.
type limit uint32

func (l *limit) parse(text string) error {
	number, err := strconv.ParseUint(text, 10, 32)
	*l = limit(number)
	if err != nil || number < 1 || number > maxLimit {
		return fmt.Errorf("it is from 1 to %d", maxLimit)
	}
	return nil
}

func (l limit) size() uint32 { return uint32(cmp.Or(l, defaultLimit)) }

// textOf returns data as text, and unless that has it exactly, also as it is.
func textOf(data []byte) (text string, exact []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return strings.ToValidUTF8(string(data), "\uFFFD"), data
}

// convert maps a list to one that is never null in JSON.
func convert[T, U any](items []T, f func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = f(item)
	}
	return list
}

// marshal gives one line, which is safe to print on a terminal.
func marshal(value any) []byte {
	line, err := printable.Marshal(value)
	if err != nil {
		return marshal(failureOf(err))
	}
	return append(line, '\n')
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(value)) // the caller has gone
}

// collect returns the messages of a call, also those before a failure.
func collect[T any](call grpc.ServerStreamingClient[T], err error) (all []*T, _ error) {
	for err == nil {
		var message *T
		message, err = call.Recv()
		if err == nil {
			all = append(all, message)
		}
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return all, err
}
