// Package proc owns what the engine reads about other processes in /proc.
package proc

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"parallax/shield"
)

// A Stat is a few fields of /proc/PID/stat.
type Stat struct {
	PID, Parent, Group, Session int
	Start                       uint64 // in hundredths of a second since boot
	Zombie                      bool
	Forked                      bool   // and has not run a program of its own
	Program                     uint64 // the address of its arguments, which each new program moves
}

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// read returns the start of a process's file, or nothing if the process is gone.
func read(pid int, name string, limit int) []byte {
	file, err := os.Open(path(pid, name))
	if err != nil {
		return nil
	}
	defer file.Close()
	buf := make([]byte, limit)
	n, _ := io.ReadFull(file, buf)
	return buf[:n]
}

// ReadStat reads a process or a thread, and reports whether it exists.
func ReadStat(pid int) (Stat, bool) {
	const state, parent, group, session, flags, start, arguments = 0, 1, 2, 3, 6, 19, 45 // counted from after the name
	const forkedNoExec = 0x40
	fields := statFields(pid)
	if len(fields) <= arguments {
		return Stat{}, false
	}
	number := func(i int) uint64 {
		n, _ := strconv.ParseUint(fields[i], 10, 64)
		return n
	}
	return Stat{
		PID: pid, Parent: int(number(parent)), Group: int(number(group)), Session: int(number(session)), Start: number(start),
		Zombie: fields[state] == "Z", Forked: number(flags)&forkedNoExec != 0, Program: number(arguments),
	}, true
}

// statFields returns those after the name.
func statFields(pid int) []string {
	text := read(pid, "stat", 1024)
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

// InBackground reports whether a process runs on, while another group has its terminal.
func InBackground(pid int) bool {
	const state, group, foreground = 0, 2, 5
	fields := statFields(pid)
	return len(fields) > foreground && fields[state] != "T" && fields[foreground] != "-1" && fields[foreground] != fields[group]
}

// Started returns a moment that is not after the process began.
func (s Stat) Started() time.Time { return s.StartedBy().Add(-time.Second) }

// StartedBy returns the end of the tick in which the process began.
func (s Stat) StartedBy() time.Time {
	const tick = 10 * time.Millisecond
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // every kernel with fanotify has it
	return time.Now().Add(time.Duration(s.Start+1)*tick - time.Duration(uptime.Nano()))
}

// All reads every process, by its id.
func All() map[int]Stat {
	all := map[int]Stat{}
	for _, pid := range append(others(), os.Getpid()) {
		if stat, alive := ReadStat(pid); alive {
			all[pid] = stat
		}
	}
	return all
}

// ProcessOf returns the process that a thread belongs to, or 0.
func ProcessOf(thread int) int {
	_, rest, _ := bytes.Cut(read(thread, "status", 512), []byte("\nTgid:\t"))
	number, _, _ := bytes.Cut(rest, []byte("\n"))
	pid, _ := strconv.Atoi(string(number))
	return pid
}

// Name returns the short name of a process's program.
func Name(pid int) string { return strings.TrimSpace(string(read(pid, "comm", 64))) }

// Variable returns a value from the environment that a process was started with, or "".
func Variable(pid int, name string) string {
	environment, _ := os.ReadFile(path(pid, "environ"))
	for entry := range bytes.SplitSeq(environment, []byte{0}) {
		if value, found := bytes.CutPrefix(entry, []byte(name+"=")); found {
			return string(value)
		}
	}
	return ""
}

const maxCommand = 2048

// Command returns a process's command line as printable text, with its secrets
// masked, and cut short if it is long.
func Command(pid int) string {
	line := read(pid, "cmdline", maxCommand)
	if len(line) == 0 {
		return Quote(strings.Fields(Name(pid))...) // nothing for a process that has gone
	}
	command := Masked(strings.Split(strings.TrimRight(string(line), "\x00"), "\x00"))
	if len(line) == maxCommand {
		command += " ..."
	}
	return command
}

// Masked is Quote for a program and its arguments, with their secrets masked.
func Masked(args []string) string {
	words := shield.RedactArguments(args)
	for i, word := range words {
		if plainWord().MatchString(args[i]) && !strings.Contains(args[i], ",") {
			words[i] = args[i] // it is masked in the line, where the mask needs no quotes
		} else if strings.ContainsAny(word, "'\n\r\t") { // quoting would put a secret out of shape
			words[i] = shield.Redact(word)
		}
	}
	return shield.Redact(Quote(words...))
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`) })

// Quote joins words into one line of printable text, which a shell reads as those words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord().MatchString(word):
			quoted[i] = word
		case !isPrintable(word):
			quoted[i] = escaped(word)
		case strings.Contains(word, "'") && !strings.ContainsAny(word, "\"$`\\!"):
			quoted[i] = `"` + word + `"`
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func isPrintable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

var shortEscapes = map[string]string{`\`: `\\`, "'": `\'`, "\n": `\n`, "\r": `\r`, "\t": `\t`}

// escaped writes $'...'. It escapes bytes, since what \u gives depends on the locale.
func escaped(word string) string {
	out := []byte("$'")
	for char := range strings.SplitSeq(word, "") {
		if short, has := shortEscapes[char]; has {
			out = append(out, short...)
		} else if isPrintable(char) {
			out = append(out, char...)
		} else {
			for _, b := range []byte(char) {
				out = fmt.Appendf(out, `\x%02x`, b)
			}
		}
	}
	return string(out) + "'"
}

// Describe names a process in a message.
func Describe(pid int) string {
	const width = 60
	command := []rune(Command(pid))
	if len(command) > width {
		command = append(command[:width], []rune("...")...)
	}
	return fmt.Sprintf("process %d (%s)", pid, string(command))
}

// others lists all processes but this one.
func others() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}
