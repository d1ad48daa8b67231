// Package fit makes values fit for a message or an audit entry: valid as UTF-8, and bounded in size.
package fit

import (
	"fmt"
	"strings"
)

// MaxListed keeps an entry that lists paths well within the audit log's limit on a line.
const MaxListed = 20

// First returns at most n items.
func First[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// List returns at most MaxListed items.
func List[T any](items []T) []T { return First(items, MaxListed) }

// Text replaces the bytes that are not UTF-8, which a string field of a message cannot hold.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// Error returns the Text of an error, or "" for nil.
func Error(err error) string {
	if err == nil {
		return ""
	}
	return Text(err.Error())
}

// Clip cuts text after limit bytes, and says how many more there were.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s ... (%d more bytes)", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}
