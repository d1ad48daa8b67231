package cli

import (
	"context"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/agent/chat"
	"parallax/agent/sandbox"
	"parallax/agent/worker"
	"parallax/cmd/internal/chatui"
	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

const (
	loopName   = "__loop"
	workerName = "__worker"
)

func chatCommand() *cli.Command {
	flags, optionsOf := sandboxFlags()
	return &cli.Command{
		Name: "chat", Usage: "work with the built-in agent",
		Description: `Mounts the workspace if need be, and talks to the model of chat.url and chat.model.
Shield judges each of its tool calls, which then runs in a sandbox like that of
"parallax run". In the chat, /help lists what else you can type.

Examples:
  parallax config set --user chat.url http://localhost:8080/v1
  parallax config set --user chat.model MODEL
  parallax chat
  parallax chat --continue
  parallax chat --otr -p "what does this project do?"`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "work on `TEXT`, or with - on standard input, and exit"},
			boolFlag("continue", "go on with the latest conversation"),
			&cli.StringFlag{Name: "resume", Usage: "go on with the conversation `ID`"},
			boolFlag("list", "list the stored conversations"),
			boolFlag("json", "with --list, print JSON, one object a line"),
			&cli.StringFlag{Name: "delete", Usage: "delete the conversation `ID`"},
		}, flags...),
		Before: checkChatFlags,
		Action: func(c *cli.Context) error {
			if c.Bool("list") || c.IsSet("delete") {
				return inWorkspace(manageConversations)(c)
			}
			options, err := optionsOf(c)
			if err != nil {
				return err
			}
			return runChat(c, options)
		},
	}
}

func checkChatFlags(c *cli.Context) error {
	set := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !c.IsSet(name) })
	}
	for _, rivals := range [][]string{set("continue", "resume", "list", "delete"), set("prompt", "list", "delete")} {
		if len(rivals) > 1 {
			return console.UsageError("chat", "--%s and --%s cannot be combined", rivals[0], rivals[1])
		}
	}
	for _, name := range set("prompt", "resume", "delete") {
		if strings.TrimSpace(c.String(name)) == "" {
			return console.UsageError("chat", "--%s is empty", name)
		}
	}
	if c.Bool("json") && !c.Bool("list") {
		return console.UsageError("chat", "--json goes with --list")
	}
	return takes(0, 0)(c)
}

func runChat(c *cli.Context, options sandbox.Options) (err error) {
	config := chatui.Config{
		Sandbox: options, LoopArgs: []string{loopName}, Conversation: validText(c.String("resume")),
		NameDir: c.IsSet("C"), RunCommand: runArguments,
	}
	if config.Prompt, err = onlyPrompt(c); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config.Sandbox.Command, config.Sandbox.Agent = []string{self, workerName}, "chat"
	if config.Place, err = enterWorkspace(c, self); err != nil {
		return err
	}
	disconnect, err := confineTo(config.Place, &config.Sandbox)
	if err != nil {
		return err
	}
	defer disconnect()
	if err := os.Chdir(config.Place.Dir); err != nil {
		return err
	}
	if config.Client, err = connect(config.Place); err != nil {
		return err
	}
	defer config.Client.Close()
	if c.Bool("continue") {
		if config.Conversation, err = latestConversation(c.Context, config.Client); err != nil {
			return err
		}
	}
	return chatui.Run(c.Context, config)
}

func latestConversation(ctx context.Context, client ipc.ChatClient) (id string, _ error) {
	all, err := conversations(ctx, client)
	if err != nil {
		return "", err
	}
	if len(all) == 0 {
		return "", console.Failed(`"parallax chat" starts one`, "this workspace has no conversation to go on with")
	}
	return all[0].Id, nil
}

func manageConversations(c *cli.Context, w workspace) error {
	if c.IsSet("delete") {
		_, err := w.DeleteConversation(c.Context, &ipc.DeleteConversationRequest{Id: validText(c.String("delete"))})
		return err
	}
	all, err := conversations(c.Context, w)
	if err == nil && len(all) == 0 && !c.Bool("json") {
		console.Notice("there are no conversations to list")
	}
	for i := 0; err == nil && i < len(all); i++ {
		one := apijson.ConversationOf(all[i])
		err = report(c, one, "%s  %s  %s", printable.String(one.ID), console.Clock(one.Time), printable.String(one.Title))
	}
	return err
}

func conversations(ctx context.Context, client ipc.ChatClient) ([]*ipc.Conversation, error) {
	return ipc.Collect(client.Conversations(ctx, &ipc.ConversationsRequest{}))
}

// onlyPrompt returns the prompt of -p, which "-" takes from standard input.
func onlyPrompt(c *cli.Context) (string, error) {
	if c.String("prompt") != "-" {
		return c.String("prompt"), nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, chatui.MaxPrompt+1))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = console.UsageError("chat", "standard input has no prompt")
	}
	return string(text), err
}

// loopCommand has its one connection as descriptor 3.
func loopCommand() *cli.Command {
	return &cli.Command{Name: loopName, Hidden: true, Before: takes(0, 0), Action: func(c *cli.Context) error {
		file := os.NewFile(3, "engine")
		socket, err := net.FileConn(file)
		_ = file.Close()
		if err != nil {
			return console.Failed(`use "parallax chat"`, "no chat has started this loop: %v", err)
		}
		conn, err := ipc.DialWith(ipc.Token(os.Getenv("PARALLAX_TOKEN")), func(context.Context) (net.Conn, error) { return socket, nil })
		if err != nil {
			return err
		}
		return chat.Run(c.Context, ipc.NewChatClient(conn), sandbox.Seal)
	}}
}

func workerCommand() *cli.Command {
	return &cli.Command{Name: workerName, Hidden: true, Before: takes(0, 0), Action: func(c *cli.Context) error {
		conn, _, err := dialAsAgent(c.Context, "", nil)
		if conn == nil {
			return console.Failed(`use "parallax chat"`, "no chat has started this worker: %v", err)
		}
		return worker.Serve(c.Context, ipc.NewChatClient(conn))
	}}
}
