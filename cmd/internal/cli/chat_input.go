package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A chatInput reads prompts: with editing and history from a terminal, and else a line each.
type chatInput struct {
	terminal *term.Terminal
	keys     keyboard
	lines    *bufio.Scanner
}

func newChatInput() *chatInput {
	in := &chatInput{lines: bufio.NewScanner(os.Stdin), keys: keyboard{raw: bufio.NewReader(os.Stdin)}}
	if in.lines.Buffer(nil, maxPrompt); term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		in.terminal = term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{&in.keys, os.Stderr}, "")
	}
	return in
}

// read gives up at a signal, after which it cannot be called again.
func (in *chatInput) read(prompt string, signals <-chan os.Signal) (string, error) {
	if in.terminal != nil {
		before, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // the terminal may be gone
		if width, height, _ := term.GetSize(int(os.Stderr.Fd())); width > 0 {
			_ = in.terminal.SetSize(width, height) // it fails only in writing
		}
		in.terminal.SetBracketedPasteMode(true)
		defer in.terminal.SetBracketedPasteMode(false)
	}
	var text string
	done := make(chan error, 1)
	go func() {
		line, err := in.line(prompt)
		for ; err == nil && strings.HasSuffix(line, `\`); line, err = in.line(". ") {
			text += strings.TrimSuffix(line, `\`) + "\n"
		}
		text += line
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case sig := <-signals:
		return "", exitStatus(128 + int(sig.(unix.Signal)))
	}
}

func (in *chatInput) line(prompt string) (string, error) {
	if in.terminal == nil {
		if !in.lines.Scan() {
			return "", cmp.Or(in.lines.Err(), io.EOF)
		}
		return strings.TrimPrefix(in.lines.Text(), "\ufeff"), nil
	}
	in.terminal.SetPrompt(prompt)
	line, err := in.terminal.ReadLine()
	if err != nil {
		fmt.Fprint(os.Stderr, "\r\n")
	}
	return strings.NewReplacer(in.keys.pastes...).Replace(line), err
}

// A keyboard stands between a terminal and the line editor, which would end at Ctrl-C, cut
// a long paste short, and take each of its lines for a prompt.
type keyboard struct {
	raw     *bufio.Reader
	pending bytes.Buffer
	pastes  []string // pairs of what stands for a paste in the line, and its text
}

func (k *keyboard) Read(into []byte) (int, error) {
	const ctrlC, clearLine, pasteStart = 3, "\x05\x15", "[200~"
	for k.pending.Len() == 0 {
		key, err := k.raw.ReadByte()
		if err != nil {
			return 0, err
		}
		ahead, _ := k.raw.Peek(min(k.raw.Buffered(), len(pasteStart)))
		switch {
		case key == ctrlC:
			k.pending.WriteString(clearLine)
		case key == '\x1b' && string(ahead) == pasteStart:
			_, _ = k.raw.Discard(len(pasteStart)) // it is in the buffer
			k.pending.WriteString(k.paste())
		default:
			k.pending.WriteByte(key)
		}
	}
	return k.pending.Read(into)
}

// paste reads one to its end, and returns what to put in the line.
func (k *keyboard) paste() string {
	const end, longest = "\x1b[201~", 200
	var pasted []byte
	for err := error(nil); err == nil && !bytes.HasSuffix(pasted, []byte(end)); {
		var piece []byte
		piece, err = k.raw.ReadBytes('~')
		pasted = append(pasted, piece...)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(string(pasted), end))
	if len(text) <= longest && text == printable(text) {
		return text
	}
	name := fmt.Sprintf("[paste %d: %s]", len(k.pastes)/2+1, count(int64(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1), "line", "lines"))
	k.pastes = append(k.pastes, name, text)
	return name
}
