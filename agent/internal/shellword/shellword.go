// Package shellword owns the quoting of text in the scripts and commands that parallax writes for a session.
package shellword

import "strings"

// Quote makes one word. It always uses single quotes, the only form that git takes in its variables.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
