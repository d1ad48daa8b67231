package cli

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/classifier/install"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

func classifierCommand() *cli.Command {
	return &cli.Command{
		Name: "classifier", Usage: "set up the model that looks for prompt injection", ArgsUsage: "setup",
		Description: `"setup" builds or finds parallax-classifier, downloads ONNX Runtime (with pip) and the
encoder (from Hugging Face), checks their checksums, tries the result, and sets
shield.classifier_enabled for all your workspaces. All goes into
~/.local/share/parallax/classifier. A copy of that folder serves for --from.

Examples:
  parallax classifier setup
  parallax classifier setup --from /media/usb/classifier
  parallax classifier setup --model ./deberta-v3-injection`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "from", Usage: "take the files from `DIR`, and use no network"},
			&cli.StringFlag{Name: "model", Usage: "use the ONNX text classifier in `DIR`, and not the default model"},
			boolFlag("json", "print JSON"),
		},
		Before: func(c *cli.Context) error {
			switch verb := c.Args().First(); {
			case c.IsSet("from") && c.String("from") == "", c.IsSet("model") && c.String("model") == "":
				return console.UsageError("classifier", "a path is empty")
			case verb != "setup" && c.NArg() > 0:
				return console.UsageError("classifier", "%q is not setup", verb)
			}
			return takes(1, 1)(c)
		},
		Action: setUpClassifier,
	}
}

func setUpClassifier(c *cli.Context) error {
	dir, err := classifierDir()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, unix.SIGINT, unix.SIGTERM)
	defer stop()
	var progress meter
	answer, err := install.Run(ctx, install.Options{
		Dir: dir, From: c.String("from"), Model: c.String("model"), Progress: progress.download,
		Step: func(step string) {
			progress.clear()
			fmt.Fprintln(os.Stderr, printable.String(step))
		},
	})
	progress.clear()
	if err != nil {
		return err
	}
	if err := enableClassifier(c); err != nil {
		return console.Failed(`mend your settings, and run "parallax config set shield.classifier_enabled true --user"`,
			"the classifier is installed, but not enabled: %s", ipc.AsError(err).Message)
	}
	return report(c, map[string]any{"dir": dir, "label": answer.Label, "confidence": answer.Confidence},
		"%q: %s (%.2f)\nThe classifier is installed in %s, and enabled.", install.Probe, answer.Label, answer.Confidence, printable.String(dir))
}

func classifierDir() (string, error) {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", console.Failed("set HOME or XDG_DATA_HOME", "there is no place for the classifier: %v", err)
		}
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Abs(filepath.Join(data, "parallax", "classifier"))
}

// enableClassifier turns it on for all of the user's workspaces. Their daemons watch the file.
func enableClassifier(c *cli.Context) error {
	_, err := engine.UserSettings{}.SetConfig(c.Context, &ipc.SetConfigRequest{User: true, Key: "shield.classifier_enabled", Value: "true"})
	return err
}
