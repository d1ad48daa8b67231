// Command split gives training the segments that the sidecar would read. It takes the path of
// a tokenizer.json, and answers each JSON string on its input with a line of lists of token ids.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"parallax/cmd/internal/classifier/segment"
	"parallax/cmd/internal/classifier/tokenizer"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "split:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: split TOKENIZER <TEXTS")
	}
	t, err := tokenizer.Load(args[0])
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for in := json.NewDecoder(os.Stdin); in.More(); {
		var text string
		if err := in.Decode(&text); err != nil {
			return err
		}
		framed := [][]int64{}
		for _, ids := range segment.Split(text, t.Encode) {
			framed = append(framed, t.Frame(ids))
		}
		if err := json.NewEncoder(out).Encode(framed); err != nil {
			return err
		}
	}
	return out.Flush()
}
