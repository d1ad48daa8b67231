package tokenizer

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type normaliser func(string) string

type normaliserSpec struct {
	Type        string
	Normalizers []*normaliserSpec

	CleanText    bool  `json:"clean_text"`
	Chinese      bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool

	StripLeft  bool `json:"strip_left"`
	StripRight bool `json:"strip_right"`

	Pattern struct{ String, Regex string }
	Content string

	Charsmap []byte `json:"precompiled_charsmap"`
}

func (s *normaliserSpec) build() (normaliser, error) {
	if s == nil {
		return func(text string) string { return text }, nil
	}
	switch s.Type {
	case "Sequence":
		return s.sequence()
	case "BertNormalizer":
		return s.bert, nil
	case "Precompiled":
		return newCharsmap(s.Charsmap)
	case "Replace":
		return s.replace()
	case "Strip":
		return s.strip, nil
	case "Lowercase":
		return lower, nil
	case "StripAccents":
		return func(text string) string { return without(unicode.M, text) }, nil
	case "NFC":
		return norm.NFC.String, nil
	case "NFD":
		return norm.NFD.String, nil
	case "NFKC":
		return norm.NFKC.String, nil
	case "NFKD":
		return norm.NFKD.String, nil
	}
	return nil, unsupported("normaliser", s.Type)
}

func (s *normaliserSpec) sequence() (normaliser, error) {
	steps := make([]normaliser, len(s.Normalizers))
	for i, spec := range s.Normalizers {
		var err error
		if steps[i], err = spec.build(); err != nil {
			return nil, err
		}
	}
	return func(text string) string {
		for _, step := range steps {
			text = step(text)
		}
		return text
	}, nil
}

func (s *normaliserSpec) replace() (normaliser, error) {
	// The reference's \s is Unicode's white space, and Go's only ASCII's.
	source := strings.ReplaceAll(s.Pattern.Regex, `\s`, `[\t-\r\x{85}\p{Z}]`)
	if source == "" {
		source = regexp.QuoteMeta(s.Pattern.String)
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("the normaliser's pattern: %w", err)
	}
	return func(text string) string { return pattern.ReplaceAllLiteralString(text, s.Content) }, nil
}

func (s *normaliserSpec) strip(text string) string {
	if s.StripLeft {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if s.StripRight {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func (s *normaliserSpec) bert(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case s.CleanText && isControl(r):
		case s.CleanText && unicode.IsSpace(r):
			out.WriteByte(' ')
		case s.Chinese && unicode.Is(chinese, r):
			out.WriteString(" " + string(r) + " ")
		default:
			out.WriteRune(r)
		}
	}
	text = out.String()
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		text = without(unicode.Mn, norm.NFD.String(text))
	}
	if s.Lowercase {
		text = lower(text)
	}
	return text
}

func isControl(r rune) bool {
	return r == unicode.ReplacementChar || r != '\t' && r != '\n' && r != '\r' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// chinese is what BERT takes for it, which is not Unicode's Han.
var chinese = &unicode.RangeTable{
	R16: []unicode.Range16{{0x3400, 0x4DBF, 1}, {0x4E00, 0x9FFF, 1}, {0xF900, 0xFAFF, 1}},
	R32: []unicode.Range32{{0x20000, 0x2A6DF, 1}, {0x2A700, 0x2B81F, 1}, {0x2B920, 0x2CEAF, 1}, {0x2F800, 0x2FA1F, 1}},
}

// lower keeps the dot of İ, the one letter whose lower case is two characters.
func lower(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }

func without(class *unicode.RangeTable, text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(class, r) {
			return -1
		}
		return r
	}, text)
}
