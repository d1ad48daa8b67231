package modelapi

import (
	"encoding/json"
	"strings"
)

// A reasoningPiece has the fields in which servers send a model's reasoning. Each wants it back in its own.
type reasoningPiece struct {
	Thought   content         `json:"reasoning_content"` // DeepSeek, xAI, llama.cpp
	Reasoning literal         // Ollama, vLLM, OpenRouter
	Details   json.RawMessage `json:"reasoning_details"` // OpenRouter's blocks, which may be signed
	Extra     literal         `json:"extra_content"`     // Gemini's signature
}

func (p reasoningPiece) size() int {
	size := len(p.Thought) + len(p.Reasoning) + len(p.Extra)
	if len(p.Details) > len("null") {
		size += len(p.Details)
	}
	return size
}

type reasoning struct {
	thought, plain strings.Builder
	blocks         []*block
	extra          literal
}

// A block of reasoning_details streams in pieces, and its signature holds only for the whole text.
type block struct {
	fields  map[string]any
	textKey string // empty for one that comes whole
	text    strings.Builder
}

var textKeys = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (r *reasoning) add(p reasoningPiece) {
	r.thought.WriteString(string(p.Thought))
	r.plain.WriteString(string(p.Reasoning))
	if p.Extra != "" {
		r.extra = p.Extra
	}
	var pieces []map[string]any
	if json.Unmarshal(p.Details, &pieces) != nil {
		return // there are none
	}
	for _, piece := range pieces {
		kind, _ := piece["type"].(string)
		if n := len(r.blocks); n == 0 || !r.blocks[n-1].goesOnIn(textKeys[kind], piece) {
			r.blocks = append(r.blocks, &block{fields: map[string]any{}, textKey: textKeys[kind]})
		}
		r.blocks[len(r.blocks)-1].add(piece)
	}
}

func (b *block) goesOnIn(textKey string, piece map[string]any) bool {
	index, _ := piece["index"].(float64)
	own, _ := b.fields["index"].(float64)
	signature, _ := b.fields["signature"].(string)
	return textKey != "" && textKey == b.textKey && index == own && signature == ""
}

func (b *block) add(piece map[string]any) {
	for key, value := range piece {
		if _, known := b.fields[key]; !known || value != nil && value != "" {
			b.fields[key] = value
		}
	}
	if b.textKey != "" {
		text, _ := piece[b.textKey].(string)
		b.text.WriteString(text)
		b.fields[b.textKey] = b.text.String()
	}
}

// Reasoning returns what must go back with the message: its reasoning_content, and a JSON
// object of any other fields. Where a server says the same in two fields, one is kept.
func (a *Answer) Reasoning() (text, extra string) {
	r, fields := &a.reasoning, map[string]any{}
	var blocks []map[string]any
	for _, b := range r.blocks {
		blocks = append(blocks, b.fields)
	}
	if len(blocks) > 0 {
		fields["reasoning_details"] = blocks
	} else if r.plain.Len() > 0 && r.thought.Len() == 0 {
		fields["reasoning"] = r.plain.String()
	}
	if json.Valid([]byte(r.extra)) {
		fields["extra_content"] = json.RawMessage(r.extra)
	}
	if len(fields) > 0 {
		encoded, _ := json.Marshal(fields) // they came from JSON
		extra = string(encoded)
	}
	return r.thought.String(), extra
}

// WithoutThoughts drops the reasoning that a server has left at the start of a text.
func WithoutThoughts(text string) string {
	for _, tags := range [][2]string{{"<think>", "</think>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"}} {
		thoughts, rest, found := strings.Cut(text, tags[1])
		// The opening tag may have been part of the prompt. The closing one then has a line of its own.
		if found && (strings.HasPrefix(strings.TrimSpace(thoughts), tags[0]) || strings.HasSuffix(thoughts, "\n") && !strings.Contains(thoughts, tags[0])) {
			return strings.TrimSpace(rest)
		}
	}
	return text
}
