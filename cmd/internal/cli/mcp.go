package cli

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"parallax/agent/mcp"
	"parallax/cmd/internal/console"
	"parallax/engine"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "offer history, undo and Shield to an agent, as an MCP server",
		Description: `Serves the tools history, diff, snapshot, undo, remember and shield_check on standard
input and output. An agent can undo only its own work. "parallax run" sets this up.

Example:
  claude mcp add parallax -- parallax mcp`,
		Flags:  []cli.Flag{dirFlag()},
		Before: takes(0, 0),
		Action: func(c *cli.Context) error {
			return mcp.Serve(c.Context, engine.Version(), os.Getenv("PARALLAX_OTR") == "1", func(ctx context.Context) (mcp.Conn, error) {
				conn, session, err := dialAsAgent(ctx, "", []string{startDir(c)})
				if conn == nil && err == nil {
					err = console.Failed(`the user can protect it with "parallax mount"`, "this directory is not in a mounted workspace")
				}
				return mcp.Conn{ClientConn: conn, Session: session}, err
			})
		},
	}
}
