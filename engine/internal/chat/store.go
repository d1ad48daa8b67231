package chat

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/ipc"
	"parallax/shield"
)

// A conversation is a file of JSON lines, chats/ID.jsonl: a header, and then lines. A compacted
// line stands for all messages before it. A last line without its newline was cut short by a
// crash, and is dropped. Format 2 adds a message's extra, and a file of format 1 becomes one
// when it is added to. A file in another format is refused and left untouched.
const (
	format = 2
	folder = "chats"
	suffix = ".jsonl"
)

// headerStart stands before the one digit of the format.
const headerStart = `{"format":`

type header struct {
	Format int    `json:"format"`
	Title  string `json:"title"`
}

// A line is written at once, so a crash takes all of it or none.
type line struct {
	Compacted bool            `json:"compacted,omitempty"`
	Level     string          `json:"level"`
	Messages  []storedMessage `json:"messages"`
}

type storedMessage struct {
	Role      string       `json:"role"`
	Text      string       `json:"text,omitempty"`
	Calls     []storedCall `json:"calls,omitempty"`
	Call      string       `json:"call,omitempty"`
	Model     string       `json:"model,omitempty"`
	Reasoning string       `json:"reasoning,omitempty"`
	Extra     string       `json:"extra,omitempty"`
}

type storedCall struct {
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Extra     string `json:"extra,omitempty"`
}

// A Conversation is what was said since the last compaction, and the file that more goes to.
type Conversation struct {
	ID       string
	Messages []*ipc.ChatMessage // as it was opened
	Level    shield.Level       // the highest of what its sessions have read

	state *os.Root
	file  *os.File // locked; nil until there is something to store
	size  int64    // of its whole lines
	old   bool     // it begins as a file of format 1
}

func fileOf(id string) string { return folder + "/" + id + suffix }

func noSuch(id string) error {
	return &ipc.Error{Code: codes.NotFound, Message: fmt.Sprintf("there is no conversation %.40q", id), Hint: `"parallax chat --list" lists them`}
}

// NewConversation makes no file yet.
func NewConversation(state *os.Root) *Conversation {
	return &Conversation{ID: strings.ToLower(rand.Text()[:8]), state: state}
}

// openLocked keeps two chats from writing to one file.
func openLocked(state *os.Root, id string, flags int) (*os.File, error) {
	if strings.Contains(id, "/") {
		return nil, noSuch(id)
	}
	file, err := state.OpenFile(fileOf(id), os.O_RDWR|flags, 0o600)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noSuch(id)
	case err != nil:
		return nil, err
	case unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil:
		_ = file.Close() // nothing was written
		return nil, &ipc.Error{Code: codes.FailedPrecondition, Message: "the conversation " + id + " is open in another chat", Hint: "end that one first"}
	}
	return file, nil
}

// OpenConversation reads a stored one.
func OpenConversation(state *os.Root, id string) (c *Conversation, err error) {
	c = &Conversation{ID: id, state: state}
	if c.file, err = openLocked(state, id, 0); err != nil {
		return nil, err
	} else if err := c.read(); err != nil {
		_ = c.Close() // nothing was written
		return nil, &ipc.Error{
			Code: codes.FailedPrecondition, Message: fmt.Sprintf("cannot read %s/%s: %v", state.Name(), fileOf(id), err),
			Hint: "it is left as it is; mend it, or start a new conversation",
		}
	}
	return c, nil
}

func (c *Conversation) read() error {
	for reader, number := bufio.NewReader(c.file), 1; ; number++ {
		text, err := reader.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			return nil // what lacks its end was cut short by a crash
		case err == nil && number == 1:
			_, err = parseHeader(text)
			c.old = bytes.HasPrefix(text, []byte(headerStart+"1,"))
		case err == nil:
			err = c.take(text)
		}
		c.size += int64(len(text))
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}

func parseHeader(text []byte) (h header, _ error) {
	if err := json.Unmarshal(text, &h); err != nil {
		return h, err
	} else if h.Format < 1 || h.Format > format {
		return h, fmt.Errorf("it has format %d, and this parallax reads formats 1 to %d", h.Format, format)
	}
	return h, nil
}

func (c *Conversation) take(text []byte) error {
	var l line
	if err := json.Unmarshal(text, &l); err != nil {
		return err
	}
	level, err := shield.ParseLevel(l.Level)
	c.Level = max(c.Level, level)
	if l.Compacted {
		c.Messages = nil
	}
	for _, m := range l.Messages {
		message := &ipc.ChatMessage{Role: m.Role, Text: m.Text, Call: m.Call, Model: m.Model, Reasoning: m.Reasoning, Extra: m.Extra}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, &ipc.ToolCall{Id: call.ID, Tool: call.Tool, Arguments: call.Arguments, Extra: call.Extra})
		}
		c.Messages = append(c.Messages, message)
	}
	return err
}

// keep adds messages to the file.
func (c *Conversation) keep(keep *ipc.LoopKeep, level shield.Level) (err error) {
	if len(keep.Messages) == 0 {
		return nil
	} else if c.file == nil {
		if err := c.state.MkdirAll(folder, 0o700); err != nil {
			return err
		} else if c.file, err = openLocked(c.state, c.ID, os.O_CREATE|os.O_EXCL); err != nil {
			return err
		}
	}
	l := line{Compacted: keep.Compacted, Level: level.String()}
	for _, m := range keep.Messages {
		message := storedMessage{Role: m.Role, Text: m.Text, Call: m.Call, Model: m.Model, Reasoning: m.Reasoning, Extra: m.Extra}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, storedCall{call.Id, call.Tool, call.Arguments, call.Extra})
		}
		l.Messages = append(l.Messages, message)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if c.size == 0 {
		_ = encoder.Encode(header{format, fmt.Sprintf("%.80s", strings.Join(strings.Fields(keep.Messages[0].Text), " "))})
	}
	_ = encoder.Encode(l) // strings cannot fail
	if err := c.upgrade(); err != nil {
		return err
	} else if err := c.file.Truncate(c.size); err != nil {
		return err
	} else if _, err := c.file.WriteAt(text.Bytes(), c.size); err != nil {
		return err
	}
	c.size += int64(text.Len())
	return nil
}

// upgrade changes one byte, so a crash leaves a whole file of either format.
func (c *Conversation) upgrade() (err error) {
	if c.old {
		_, err = c.file.WriteAt([]byte{'0' + format}, int64(len(headerStart)))
		c.old = err != nil
	}
	return err
}

// Close lets another chat have the file.
func (c *Conversation) Close() error {
	if c.file == nil {
		return nil
	}
	file := c.file
	c.file = nil
	return errors.Join(file.Sync(), file.Close())
}

// List returns the stored conversations, the latest first.
func List(state *os.Root) (all []*ipc.Conversation, _ error) {
	names, err := fs.Glob(state.FS(), fileOf("*"))
	for _, name := range names {
		file, err := state.Open(name)
		if err != nil {
			continue // it has just been deleted
		}
		first, _ := bufio.NewReader(io.LimitReader(file, 4<<10)).ReadBytes('\n')
		h, unreadable := parseHeader(first)
		if unreadable != nil {
			h.Title = "(unreadable: " + unreadable.Error() + ")"
		}
		if info, err := file.Stat(); err == nil {
			all = append(all, &ipc.Conversation{Id: valid(strings.TrimSuffix(info.Name(), suffix)), Time: timestamppb.New(info.ModTime()), Title: valid(h.Title)})
		}
		_ = file.Close() // it was only read
	}
	slices.SortFunc(all, func(a, b *ipc.Conversation) int { return b.Time.AsTime().Compare(a.Time.AsTime()) })
	return all, err
}

// Delete removes a conversation that is not open.
func Delete(state *os.Root, id string) error {
	file, err := openLocked(state, id, 0)
	if err != nil {
		return err
	}
	return errors.Join(state.Remove(fileOf(id)), file.Close())
}
