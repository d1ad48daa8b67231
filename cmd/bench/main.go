// Command bench measures parallax. It works in a scratch folder under $TMPDIR,
// so that variable chooses the filesystem that is measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A suite measures one thing, and prints a table.
type suite struct {
	name string
	run  func(*bench) error
}

var suites = []suite{
	{"warm", warmReads},
	{"everyday", everyday},
	{"projects", projects},
	{"verify", verifyTime},
	{"daemon", daemonCost},
	{"mount", mountTime},
	{"baseline", baselineCost},
	{"cost", cost},
	{"restore", restore},
	{"history", longHistory},
	{"readers", readers},
	{"page", pageTime},
	{"undo", undoMemory},
	{"review", review},
	{"branches", branches},
	{"shield", shieldSpeed},
	{"hook", hookTime},
	{"run", runTime},
	{"starts", starts},
	{"classifier", classifierCost},
}

type options struct {
	parallax string
	runs     int
	quick    bool
	large    bool
	match    regexp.Regexp
}

func main() {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	var o options
	flag.StringVar(&o.parallax, "parallax", "parallax", "the `program` to measure")
	flag.IntVar(&o.runs, "runs", 3, "take the median of `N` runs")
	flag.BoolVar(&o.quick, "quick", false, "use small inputs")
	flag.BoolVar(&o.large, "large", false, "measure the daemon with 2,000,000 files too")
	flag.TextVar(&o.match, "match", regexp.MustCompile(""), "in the suites everyday and projects, only the tables whose titles match this `pattern`")
	only := flag.String("only", "", "run only this `suite`: "+strings.Join(names, ", "))
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		usage("unexpected argument %q", flag.Arg(0))
	case o.runs < 1:
		usage("-runs must be at least 1")
	case *only != "" && !slices.Contains(names, *only):
		usage("unknown suite %q", *only)
	}
	if err := run(o, *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	flag.Usage()
	os.Exit(2)
}

func run(o options, only string) (err error) {
	if o.parallax, err = exec.LookPath(o.parallax); err != nil {
		return fmt.Errorf(`%w; run "make build", and name the result with -parallax`, err)
	}
	if o.parallax, err = filepath.Abs(o.parallax); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM)
	defer stop()
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	fmt.Printf("Linux %s, %d cores, uid %d, in %s; runs for each median: %d\n",
		unix.ByteSliceToString(system.Release[:]), runtime.NumCPU(), os.Geteuid(), os.TempDir(), o.runs)

	for _, s := range suites {
		if only != "" && only != s.name {
			continue
		}
		b, err := newBench(ctx, o)
		if err != nil {
			return err
		}
		fmt.Println()
		if err := errors.Join(s.run(b), remove(b.scratch)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}
