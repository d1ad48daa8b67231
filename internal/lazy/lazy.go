// Package lazy puts off compiling until first use, which keeps the start of every command short.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile, at the first call.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
