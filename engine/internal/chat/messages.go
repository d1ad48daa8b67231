package chat

import (
	"encoding/json"

	"github.com/openai/openai-go/v3"

	"parallax/ipc"
)

// convert gives messages the form that the strictest servers take: no two of the user's
// in a row, and no arguments that are not JSON.
func convert(messages []*ipc.ChatMessage) (converted []openai.ChatCompletionMessageParamUnion) {
	var asked string
	for i, m := range messages {
		switch m.Role {
		case "system":
			converted = append(converted, openai.SystemMessage(m.Text))
		case "tool":
			converted = append(converted, openai.ToolMessage(m.Text, m.Call))
		case "assistant":
			converted = append(converted, openai.ChatCompletionMessageParamUnion{OfAssistant: assistantMessage(m)})
		default:
			if asked += m.Text; i+1 < len(messages) && messages[i+1].Role == m.Role {
				asked += "\n\n"
				continue
			}
			converted, asked = append(converted, openai.UserMessage(asked)), ""
		}
	}
	return converted
}

func assistantMessage(m *ipc.ChatMessage) *openai.ChatCompletionAssistantMessageParam {
	var message openai.ChatCompletionAssistantMessageParam
	if m.Text != "" || len(m.Calls) == 0 {
		message.Content.OfString = openai.String(m.Text)
	}
	for _, call := range m.Calls {
		function := openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Tool, Arguments: call.Arguments}
		if !json.Valid([]byte(call.Arguments)) {
			function.Arguments = "{}"
		}
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.Id, Function: function},
		})
	}
	return &message
}
