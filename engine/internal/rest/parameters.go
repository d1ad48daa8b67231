package rest

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/ipc"
)

// readParameters sets the fields that come from the path, the query and the headers.
func readParameters(request *http.Request, into reflect.Value) error {
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return invalid("cannot read the query: %v", err)
	}
	for _, f := range fieldsOf(into.Type(), "path", "query", "header") {
		var values []string
		switch f.source {
		case "path":
			values = []string{request.PathValue(f.name)}
		case "header":
			values = request.Header.Values(f.name)
		case "query":
			values = query[f.name]
			delete(query, f.name)
		}
		if len(values) == 0 && f.required {
			return invalid("the parameter %q is missing", f.name)
		} else if len(values) > 1 && f.Type.Kind() != reflect.Slice {
			return invalid("the parameter %q is given twice", f.name)
		}
		for _, value := range values {
			if err := set(into.FieldByIndex(f.Index), value); err != nil {
				return invalid("the parameter %q cannot be %.80q: %v", f.name, value, err)
			}
		}
	}
	if unknown := slices.Sorted(maps.Keys(query)); len(unknown) > 0 {
		return invalid("unknown parameter %.80q", unknown[0])
	}
	return nil
}

func set(into reflect.Value, text string) error {
	if custom, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return custom.UnmarshalText([]byte(text))
	}
	switch into.Kind() {
	case reflect.Slice:
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		return set(into.Index(into.Len()-1), text)
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return set(into.Elem(), text)
	case reflect.Bool:
		into.SetBool(text == "true")
		if text != "true" && text != "false" {
			return errors.New("it is true or false")
		}
	case reflect.Uint64:
		number, err := strconv.ParseUint(text, 10, 63)
		into.SetUint(number)
		if err != nil {
			return errors.New("it is a whole number, from 0 up")
		}
	default:
		into.SetString(text)
		if !utf8.ValidString(text) {
			return errors.New("it is not UTF-8")
		}
	}
	return nil
}

// An id is that of a snapshot. It is never 0, which the engine would take for "the latest".
type id uint64

func (i *id) UnmarshalJSON(text []byte) error {
	if err := i.UnmarshalText(text); err != nil {
		return fmt.Errorf("%.40s is not an id: %w", text, err)
	}
	return nil
}

func (i *id) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 10, 63)
	if err != nil || number == 0 {
		return errors.New("an id is a whole number, from 1 up")
	}
	*i = id(number)
	return nil
}

// A moment is an id, or "now".
type moment uint64

func (m *moment) UnmarshalText(text []byte) error {
	if string(text) == "now" {
		*m = ipc.Now
		return nil
	}
	return (*id)(m).UnmarshalText(text)
}

// An instant is a time in the form of RFC 3339. Its zero value is none.
type instant struct{ at *timestamppb.Timestamp }

func (i *instant) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		return errors.New("a time is written as 2026-01-31T09:30:00Z")
	}
	if at.IsZero() { // the engine would take it for none, and an undo would then choose its own target
		return errors.New("the start of the year 1 is a time that was never set; give a real one, or leave it out")
	}
	i.at = timestamppb.New(at)
	return nil
}

const defaultLimit, maxLimit = 100, 1000

// A limit is the size of a page.
type limit uint32

func (l *limit) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 10, 32)
	if err != nil || number < 1 || number > maxLimit {
		return fmt.Errorf("it is from 1 to %d", maxLimit)
	}
	*l = limit(number)
	return nil
}

func (l limit) size() uint32 { return uint32(cmp.Or(l, defaultLimit)) }

// A window is the part of a list that a request asks for.
type window struct {
	Offset uint64 `query:"offset" doc:"How many to skip."`
	Limit  limit  `query:"limit"`
}

// paging is the part of a page that leads to the next by an offset.
type paging struct {
	Total uint64 `json:"total" doc:"How many there are on all pages."`
	Next  uint64 `json:"next,omitempty" doc:"Pass it as offset. The last page has none."`
}

func cut[T any](all []T, w window) ([]T, paging) {
	p := paging{Total: uint64(len(all))}
	if end := w.Offset + uint64(w.Limit.size()); end < p.Total {
		all, p.Next = all[:end], end
	}
	return all[min(w.Offset, p.Total):], p
}
