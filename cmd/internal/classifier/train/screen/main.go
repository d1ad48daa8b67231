// Command screen gives the evaluation the verdicts of Shield's rules alone. It answers each JSON string on
// its input with a line: the rule that objects to it as a tool's result, and the one that does as a note.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"parallax/shield"
)

// silent stands where the model would, as Shield screens no result without one.
type silent struct{}

func (silent) Classify(context.Context, shield.Type, string) (bool, error) { return false, nil }

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "screen:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	s, err := shield.New(shield.Options{Root: "/testbed", Classifier: silent{}})
	if err != nil {
		return err
	}
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); in.More(); {
		var text string
		if err := in.Decode(&text); err != nil {
			return err
		}
		asResult, screening := s.Screen(ctx, shield.ReadFile, text)
		asNote, judging := s.Judge(ctx, shield.Intent{Type: shield.MemoryWrite, Content: text})
		if err := errors.Join(screening, judging, out.Encode([]string{asResult, asNote.Rule})); err != nil {
			return err
		}
	}
	return nil
}
