package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"parallax/ipc"
)

// bytesPerToken is low enough for code, which has more tokens than prose.
const bytesPerToken = 3

// errShrunk says that the model takes in less than was thought, and that the loop has lowered its estimate.
var errShrunk = errors.New("the transcript must be halved")

// untilItFits repeats work that calls review, for as long as its transcript can be halved.
func untilItFits(work func() error) error {
	for {
		if err := work(); !errors.Is(err, errShrunk) {
			return err
		}
	}
}

// A tokenCount is how many tokens the model said that the first messages have.
type tokenCount struct {
	tokens   int64
	messages int
}

func estimate(messages ...*ipc.ChatMessage) (tokens int64) {
	for _, m := range messages {
		size := len(m.Text) + len(m.Reasoning) + len(m.Extra)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
		tokens += int64(size/bytesPerToken) + 8
	}
	return tokens
}

func (l *loop) tokens() int64 {
	if c := l.counted; c.tokens > 0 && c.messages <= len(l.messages) {
		return c.tokens + estimate(l.messages[c.messages:]...)
	}
	return estimate(l.system) + estimate(l.messages...)
}

// shrink lowers the size of the context, and with it the memory's share.
func (l *loop) shrink(tokens int64) {
	l.brief.ContextTokens = min(l.brief.ContextTokens, tokens)
	l.system = systemMessage(l.brief)
}

// compact puts a summary in the place of all but the latest messages. A call stays with its results.
func (l *loop) compact() error {
	from := len(l.messages)
	for i, m := range slices.Backward(l.messages) {
		isPrompt := m.Role == "user" && i == len(l.messages)-1
		if !isPrompt && estimate(l.messages[i:]...) > l.brief.ContextTokens/4 {
			break
		} else if m.Role != "tool" {
			from = i
		}
	}
	if from == 0 {
		return nil
	}
	summary, err := l.review(l.messages[:from], true)
	if err != nil {
		return err
	}
	kept := append([]*ipc.ChatMessage{{Role: "user", Text: "[A summary of the conversation so far]\n" + summary}}, l.messages[from:]...)
	_, err = l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Keep{Keep: &ipc.LoopKeep{Messages: kept, Compacted: true}}})
	if err == nil {
		l.messages, l.counted = kept, tokenCount{}
	}
	return err
}

// review has the model go over messages, and flushes the notes that it finds to memory.
// Off the record, they stay in the summary.
func (l *loop) review(messages []*ipc.ChatMessage, summarise bool) (summary string, _ error) {
	const shortest = 1 << 10
	text := transcript(messages, int(l.brief.ContextTokens)*bytesPerToken/2)
	request := []*ipc.ChatMessage{
		{Role: "system", Text: reviewPrompt(summarise)},
		{Role: "user", Text: fenced("conversation", text)},
	}
	reply, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Complete{Complete: &ipc.LoopComplete{Messages: request, Aside: true}}})
	if reply.GetOverflow() && len(text) > shortest {
		l.shrink(int64(len(text) / bytesPerToken))
		return "", errShrunk
	} else if err != nil {
		return "", err
	}
	summary = reply.Message.Text
	if summarise && strings.TrimSpace(summary) == "" {
		return "", turnError("the conversation must be compacted, and the model gave no summary of it")
	}
	for _, kind := range [][2]string{{"PROJECT", "MEMORY.md"}, {"USER", "USER.md"}} {
		if notes := notesIn(summary, kind[0]); len(notes) > 0 && !l.brief.Otr {
			if _, err := l.ask(&ipc.LoopRequest{Request: &ipc.LoopRequest_Flush{Flush: &ipc.MemoryFlush{File: kind[1], Notes: notes}}}); err != nil {
				return "", err
			}
		}
	}
	return summary, nil
}

// transcript gives messages as text of at most a size. The longest lose their middles first.
func transcript(messages []*ipc.ChatMessage, size int) string {
	for each := size; ; each = each * 2 / 3 {
		var text strings.Builder
		for _, m := range messages {
			share := each
			if m.Role == "user" { // the task, and the summary of all before
				share *= 8
			}
			fmt.Fprintf(&text, "[%s] %s\n", m.Role, abridge(m.Text, share))
			for _, call := range m.Calls {
				fmt.Fprintf(&text, "[call] %s %s\n", call.Tool, abridge(call.Arguments, each))
			}
		}
		if text.Len() <= size || each < 50 {
			return abridge(text.String(), size)
		}
	}
}

func abridge(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size/2]+" [...] "+text[len(text)-size/2:], "")
}
