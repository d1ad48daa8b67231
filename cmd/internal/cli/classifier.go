package cli

import (
	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/ipc"
)

func classifierCommand() *cli.Command { return &cli.Command{Name: "classifier", Hidden: true} }

// enableClassifier turns it on for all of the user's workspaces. Their daemons watch the file.
func enableClassifier(c *cli.Context) error {
	_, err := engine.UserSettings{}.SetConfig(c.Context, &ipc.SetConfigRequest{User: true, Key: "shield.classifier_enabled", Value: "true"})
	return err
}
