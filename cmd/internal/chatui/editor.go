package chatui

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
)

// A lineEditor turns keys into a prompt. It never reads the terminal itself, so that a request
// for approval can interrupt it, and what was typed ahead can never pass for an answer.
//
// No library fits. The editor of x/term cuts a line at 4,096 characters, and gives each one
// column. Those of liner and reeflective/readline read standard input themselves, and cannot
// be interrupted. The text fields of Bubbles replace the tabs of a paste, and bring an init
// function that searches the PATH, which every hook would wait for.
type lineEditor struct {
	lineView
	text     string       // the earlier lines of this prompt
	back     int          // how far up the history the line is from
	draft    string       // the line that was left for the history
	onRecord editorMemory // as it was before the chat went off the record
	editorMemory
}

// An editorMemory is all that an editor remembers.
type editorMemory struct {
	history []string
	pastes  []string // pairs of what stands for a paste in the line, and its text
}

// setRecord has what is typed off the record forgotten on the return.
func (e *lineEditor) setRecord(otr bool) {
	if otr {
		e.prompt, e.onRecord = "otr> ", editorMemory{slices.Clip(e.history), slices.Clip(e.pastes)}
	} else {
		e.prompt, e.editorMemory = "> ", e.onRecord
	}
}

func (e *lineEditor) empty() bool { return e.text+e.before+e.after == "" }

// press takes keys up to Enter, and returns the rest. That includes one whose end is yet to come.
func (e *lineEditor) press(typed []byte) (rest []byte, entered bool, _ error) {
	const pasteStart, pasteEnd, ctrlC = "\x1b[200~", "\x1b[201~", "\x03"
	for size := keySize(typed); size > 0; size = keySize(typed) {
		key, rest := string(typed[:size]), typed[size:]
		switch {
		case key == "\r" || key == "\n":
			return bytes.TrimPrefix(rest, []byte("\n")), true, nil
		case key == "\x04" && e.empty():
			return rest, false, io.EOF
		case key == pasteStart:
			pasted, after, whole := bytes.Cut(rest, []byte(pasteEnd))
			if whole {
				e.paste(string(pasted))
				rest = after
			} else if i := bytes.Index(rest, []byte(ctrlC)); i >= 0 { // the way out of a paste that has lost its end
				rest = rest[i:]
			} else {
				return typed, false, nil
			}
		default:
			e.apply(key)
		}
		typed = rest
	}
	return typed, false, nil
}

// keySize is that of a control character, an escape sequence or a run of text, and 0 if it is incomplete.
func keySize(typed []byte) (size int) {
	switch {
	case len(typed) == 0 || string(typed) == "\x1b":
		return 0
	case typed[0] != '\x1b':
		for size < len(typed) && utf8.FullRune(typed[size:]) {
			r, n := utf8.DecodeRune(typed[size:])
			if unicode.IsControl(r) && size == 0 {
				return n
			} else if unicode.IsControl(r) {
				break
			}
			size += n
		}
		return size
	case typed[1] == '[' || typed[1] == 'O':
		i := slices.IndexFunc(typed[2:], func(b byte) bool { return b < ' ' || b >= '@' })
		if i < 0 {
			return 0
		} else if typed[i+2] < ' ' { // Enter or Ctrl-C is no part of it
			return i + 2
		}
		return i + 3
	case strings.IndexByte("bf\x7f", typed[1]) >= 0:
		return 2
	}
	return 1
}

func (e *lineEditor) apply(key string) {
	switch key {
	case "\x03":
		e.text, e.before, e.after, e.back, e.continued = "", "", "", 0, false
	case "\x7f", "\b":
		e.before = e.before[:lastCharacter(e.before)]
	case "\x04", "\x1b[3~":
		e.after = e.after[firstCharacter(e.after):]
	case "\x17", "\x1b\x7f":
		e.before = e.before[:lastWord(e.before)]
	case "\x15":
		e.before = ""
	case "\x0b":
		e.after = ""
	case "\x0c":
		e.cleared = true
	case "\x01", "\x1b[H", "\x1bOH", "\x1b[1~":
		e.moveTo(0)
	case "\x05", "\x1b[F", "\x1bOF", "\x1b[4~":
		e.moveTo(len(e.before + e.after))
	case "\x02", "\x1b[D", "\x1bOD":
		e.moveTo(lastCharacter(e.before))
	case "\x06", "\x1b[C", "\x1bOC":
		e.moveTo(len(e.before) + firstCharacter(e.after))
	case "\x1bb", "\x1b[1;3D", "\x1b[1;5D":
		e.moveTo(lastWord(e.before))
	case "\x1bf", "\x1b[1;3C", "\x1b[1;5C":
		_, rest, _ := strings.Cut(strings.TrimLeft(e.after, " "), " ")
		e.moveTo(len(e.before+e.after) - len(rest))
	case "\x10", "\x1b[A", "\x1bOA":
		e.recall(e.back + 1)
	case "\x0e", "\x1b[B", "\x1bOB":
		e.recall(e.back - 1)
	case "\t":
		e.before += " "
	default:
		if !strings.ContainsFunc(key, unicode.IsControl) {
			e.before += strings.ToValidUTF8(key, "\ufffd")
		}
	}
}

func (e *lineEditor) moveTo(at int) {
	line := e.before + e.after
	e.before, e.after = line[:at], line[at:]
}

func firstCharacter(text string) (size int) {
	first, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	return len(first)
}

func lastCharacter(text string) (at int) {
	for next := 0; next < len(text); next += firstCharacter(text[next:]) {
		at = next
	}
	return at
}

func lastWord(text string) (at int) {
	return strings.LastIndexByte(strings.TrimRight(text, " "), ' ') + 1
}

func (e *lineEditor) recall(back int) {
	if back < 0 || back > len(e.history) {
		return
	} else if e.back == 0 {
		e.draft = e.before + e.after
	}
	e.back, e.before, e.after = back, e.draft, ""
	if back > 0 {
		e.before = e.history[len(e.history)-back]
	}
}

// paste puts a name in the line for what would not fit in it.
func (e *lineEditor) paste(text string) {
	const longest = 200
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if len(text) <= longest && text == printable.String(text) {
		e.before += text
		return
	}
	name := fmt.Sprintf("[paste %d: %s]", len(e.pastes)/2+1, console.Count(int64(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1), "line", "lines"))
	e.before, e.pastes = e.before+name, append(e.pastes, name, text)
}

// enter ends the line, and returns the prompt unless that goes on in the next.
func (e *lineEditor) enter() (text string, whole bool) {
	line := e.before + e.after
	e.before, e.after, e.draft, e.back = "", "", "", 0
	if strings.TrimSpace(line) != "" {
		e.history = append(e.history, line)
	}
	e.text, e.continued = withLine(e.text, line)
	if e.continued {
		return "", false
	}
	text, e.text = e.text, ""
	return strings.NewReplacer(e.pastes...).Replace(text), true
}
