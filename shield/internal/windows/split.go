package windows

import (
	"strings"

	"parallax/shield/internal/place"
)

// computed stands for the value of an expression in brackets, as a variable that is not known.
const computed = "$" + place.Hole

type splitter struct {
	commands [][]string
	words    []string
	word     []byte
	outer    []bracket
	stray    bool // a bracket closed that was not open
}

// A bracket is an open one, with the command that it interrupts.
type bracket struct {
	closer byte
	words  []string
	word   []byte
}

// split returns the words of each command, and whether its quotes and brackets are closed.
// What brackets hold is a command too, and comes first. The call operator is a word.
func split(script string, powershell bool) (commands [][]string, balanced bool) {
	var s splitter
	closed := true
	for i := 0; i < len(script); i++ {
		switch c, rest := script[i], script[i:]; {
		case powershell && len(s.word) == 0 && (c == '#' || strings.HasPrefix(rest, "<#")):
			i += commentLength(rest) - 1
		case powershell && (strings.HasPrefix(rest, "@'\n") || strings.HasPrefix(rest, "@\"\n")):
			text, _, found := strings.Cut(rest[2:], "\n"+rest[1:2]+"@")
			s.word, closed, i = append(s.word, text...), closed && found, i+len(text)+4
		case c == '"' || c == '\'':
			n := quotedLength(rest, powershell)
			s.word, closed, i = append(s.word, rest[1:n]...), closed && n < len(rest), i+n
		case c == '`' && powershell && len(rest) > 1 && strings.IndexByte("\"'(){}", rest[1]) >= 0:
			s.word, i = append(s.word, rest[1]), i+1
		case strings.HasPrefix(rest, "&&"):
			s.endCommand()
			i++
		default:
			s.take(c)
		}
	}
	balanced = closed && !s.stray && len(s.outer) == 0
	for len(s.outer) > 0 {
		s.close(s.outer[len(s.outer)-1].closer)
	}
	s.endCommand()
	return s.commands, balanced
}

func commentLength(text string) int {
	end, kept := "\n", 0
	if text[0] == '<' {
		end, kept = "#>", 2
	}
	if at := strings.Index(text, end); at >= 0 {
		return at + kept
	}
	return len(text)
}

// quotedLength returns the index of the quote that closes the one at the start of text, or its length.
func quotedLength(text string, powershell bool) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i
		} else if powershell && text[0] == '"' && text[i] == '`' {
			i++
		}
	}
	return len(text)
}

func (s *splitter) take(c byte) {
	switch c {
	case '`', '^':
	case ' ', '\t', '\r', ',':
		s.endWord()
	case '>':
		s.endWord()
		s.words = append(s.words, ">")
	case ';', '|', '\n':
		s.endCommand()
	case '&':
		s.endCommand()
		s.words = []string{"&"}
	case '{':
		s.endCommand()
		s.outer = append(s.outer, bracket{closer: '}'})
	case '(':
		s.outer = append(s.outer, bracket{')', s.words, s.word})
		s.words, s.word = nil, nil
	case ')', '}':
		s.close(c)
	default:
		s.word = append(s.word, c)
	}
}

func (s *splitter) close(closer byte) {
	s.endCommand()
	last := len(s.outer) - 1
	if last < 0 || s.outer[last].closer != closer {
		s.stray = true
		return
	}
	open := s.outer[last]
	s.outer = s.outer[:last]
	if closer == '}' {
		return
	}
	if len(open.word) == 1 && (open.word[0] == '$' || open.word[0] == '@') {
		open.word = nil
	}
	s.words, s.word = open.words, open.word
	s.word = append(s.word, computed...)
}

func (s *splitter) endWord() {
	if len(s.word) > 0 {
		s.words, s.word = append(s.words, string(s.word)), s.word[:0]
	}
}

func (s *splitter) endCommand() {
	s.endWord()
	if len(s.words) > 0 {
		s.commands, s.words = append(s.commands, s.words), nil
	}
}
