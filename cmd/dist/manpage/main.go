// Command manpage prints the man page of a release: manpage VERSION SECONDS.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"parallax/cmd/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: manpage VERSION SECONDS-SINCE-1970")
	}
	seconds, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err == nil {
		_, err = fmt.Print(cli.Manual(os.Args[1], time.Unix(seconds, 0)))
	}
	if err != nil {
		log.Fatal("manpage: ", err)
	}
}
