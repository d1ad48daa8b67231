package cli

import "github.com/urfave/cli/v2"

func uiCommand() *cli.Command { return &cli.Command{Name: "ui", Hidden: true} }
