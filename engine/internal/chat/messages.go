package chat

import (
	"encoding/json"

	"github.com/openai/openai-go/v3"

	"parallax/ipc"
)

// convert gives messages the form that the strictest servers take: no two of the user's
// in a row, and no arguments that are not JSON.
func (m *Model) convert(messages []*ipc.ChatMessage) (converted []openai.ChatCompletionMessageParamUnion) {
	var asked string
	for i, message := range messages {
		switch message.Role {
		case "system":
			converted = append(converted, openai.SystemMessage(message.Text))
		case "tool":
			converted = append(converted, openai.ToolMessage(message.Text, message.Call))
		case "assistant":
			converted = append(converted, openai.ChatCompletionMessageParamUnion{OfAssistant: m.assistantMessage(message)})
		default:
			asked += message.Text
			if i+1 < len(messages) && messages[i+1].Role == message.Role {
				asked += "\n\n"
				continue
			}
			converted, asked = append(converted, openai.UserMessage(asked)), ""
		}
	}
	return converted
}

// assistantMessage gives a model back its own reasoning, without which some refuse to go on. Others refuse any.
func (m *Model) assistantMessage(said *ipc.ChatMessage) *openai.ChatCompletionAssistantMessageParam {
	var message openai.ChatCompletionAssistantMessageParam
	if said.Text != "" || len(said.Calls) == 0 {
		message.Content.OfString = openai.String(said.Text)
	}
	own, fields := said.Model == m.client.Model, map[string]any{}
	if m.dialect.needsReasoning {
		fields["reasoning_content"] = " " // some take an empty one for none
	}
	if own && !m.dialect.refusesReasoning {
		var extra map[string]json.RawMessage
		_ = json.Unmarshal([]byte(said.Extra), &extra) // most have none
		for _, name := range []string{"reasoning", "reasoning_details", "extra_content"} {
			if value, given := extra[name]; given {
				fields[name] = value
			}
		}
		if said.Reasoning != "" {
			fields["reasoning_content"] = said.Reasoning
		}
	}
	message.SetExtraFields(fields)
	for _, call := range said.Calls {
		function := openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Tool, Arguments: call.Arguments}
		if !json.Valid([]byte(call.Arguments)) {
			function.Arguments = "{}"
		}
		converted := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.Id, Function: function}
		if own && json.Valid([]byte(call.Extra)) {
			converted.SetExtraFields(map[string]any{"extra_content": json.RawMessage(call.Extra)})
		}
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: converted})
	}
	return &message
}
