// Package apijson owns the one JSON form of each message of the API. The command line
// prints it for --json, and the REST API serves it.
//
// Programs read these fields, so they are only ever added. The tags "doc" and
// "jsonschema" go into the OpenAPI document. A list is never null.
package apijson

import (
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// List converts each item. The result is not nil, so it is [] in JSON when it is empty.
func List[T, U any](items []T, convert func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

func notNil(items []string) []string { return append([]string{}, items...) }

// textOf returns data as text. If that changes any byte, it also returns data as it is.
func textOf(data []byte) (text string, exact []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return strings.ToValidUTF8(string(data), "\uFFFD"), data
}

// timeOf returns the zero time, which omitzero leaves out, for a time that is not set.
func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
