package apijson

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"parallax/internal/printable"
)

// A Path is a file name of any bytes. Where they cannot be shown as they are, it is
// shown in double quotes with Go's escapes. A name that begins with a double quote is
// always quoted, so a reader needs one rule: unquote what begins with one.
type Path string

func pathOf(name []byte) Path { return Path(name) }

// String is the form for a terminal, which quotes all that is not printable.
func (p Path) String() string { return p.quotedUnless(printable.String(string(p)) == string(p)) }

// MarshalText quotes only what JSON cannot carry.
func (p Path) MarshalText() ([]byte, error) {
	return []byte(p.quotedUnless(utf8.ValidString(string(p)))), nil
}

func (p Path) quotedUnless(safe bool) string {
	if safe && !strings.HasPrefix(string(p), `"`) {
		return string(p)
	}
	return strconv.Quote(string(p))
}

// UnmarshalText reads either form.
func (p *Path) UnmarshalText(text []byte) error {
	name := string(text)
	if strings.HasPrefix(name, `"`) {
		var err error
		if name, err = strconv.Unquote(name); err != nil {
			return fmt.Errorf("the path %.200q begins with a double quote, and is not properly quoted", text)
		}
	}
	*p = Path(name)
	return nil
}
