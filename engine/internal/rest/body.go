package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const bodyTimeout = 30 * time.Second

// readBody sets the fields that come from the JSON body.
func readBody(w http.ResponseWriter, request *http.Request, limit int64, into reflect.Value) error {
	if media, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); media != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, `send "Content-Type: application/json"`, "the body must be JSON")
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // a connection that cannot have one is closed
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return refuse(http.StatusRequestEntityTooLarge, "send less", "the body is longer than %d bytes", limit)
	} else if err != nil {
		return invalid("cannot read the body: %v", err)
	}
	_ = control.SetReadDeadline(time.Time{}) // or it would end a wait for approval
	// The decoder would replace such bytes, and so name another file or judge another command.
	if !utf8.Valid(body) {
		return invalid("the body is not UTF-8")
	} else if hasLoneSurrogate(body) {
		return invalid("the body has half of a surrogate pair; quote a path that is not UTF-8, and send other such bytes in base64")
	}
	if err := checkFields(body, into.Type().Elem(), ""); err != nil {
		return err
	}
	err = json.Unmarshal(body, into.Interface())
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:] // the rest may name Go's types
		return invalid("the field %q cannot be %.80s", name, wrong.Value)
	} else if err != nil {
		return invalid("%v", err)
	}
	return nil
}

// hasLoneSurrogate finds an escape such as \udce9, which is how Python writes a byte that is not UTF-8.
func hasLoneSurrogate(body []byte) bool {
	escaped := func(text []byte) rune {
		if len(text) < 6 || !bytes.HasPrefix(text, []byte(`\u`)) {
			return 0
		}
		code, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // the decoder refuses it
		return rune(code)
	}
	for i := 0; i < len(body); i++ {
		if body[i] != '\\' {
			continue
		}
		if r := escaped(body[i:]); utf16.IsSurrogate(r) {
			i += 6
			if utf16.DecodeRune(r, escaped(body[i:])) == utf8.RuneError {
				return true
			}
		}
		i++ // past what is escaped, which may be a backslash
	}
	return false
}

// checkFields is stricter than the decoder, which takes any letter case, null and the
// last of two values. A dry_run that is lost that way would be a real rollback.
func checkFields(object []byte, t reflect.Type, parent string) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		if parent == "" {
			return invalid("the body is not a JSON object")
		}
		return invalid("the field %q is not an object", strings.TrimSuffix(parent, "."))
	}
	fields, seen := fieldsOf(t, "json"), map[string]bool{}
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		name, _ := key.(string)
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		switch {
		case err != nil:
			return invalid("the body is not valid JSON: %v", err)
		case i < 0:
			return invalid("unknown field %.80q", parent+name)
		case seen[name]:
			return invalid("the field %q is given twice", parent+name)
		}
		if err := checkValue(value, fields[i].Type, parent+name); err != nil {
			return err
		}
		seen[name] = true
	}
	for _, f := range fields {
		if f.required && !seen[f.name] {
			return invalid("the field %q is missing", parent+f.name)
		}
	}
	return nil
}

// checkValue follows checkFields into objects and lists, where a null would be read as 0 or "".
func checkValue(value json.RawMessage, t reflect.Type, name string) error {
	var items []json.RawMessage
	switch {
	case string(value) == "null":
		return invalid("the field %q cannot be null", name)
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[instant]():
		return checkFields(value, t, name+".")
	case t.Kind() == reflect.Slice:
		_ = json.Unmarshal(value, &items) // what is no list is for the decoder to take or refuse
	}
	for _, item := range items {
		if err := checkValue(item, t.Elem(), name); err != nil {
			return err
		}
	}
	return nil
}
