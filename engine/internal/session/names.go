package session

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/ipc"
)

// A count in these patterns would add milliseconds to every start of the program.
var (
	validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._@+-]*$`) })
	notInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pL\pN]+|[^\pL\pN._@+-]`) })
)

func checkName(name string) error {
	switch {
	case name == ipc.LastSession:
		return apierror.New(codes.InvalidArgument, "choose another name", "%q cannot name a session, as it stands for the newest", name)
	case !validName().MatchString(name) || utf8.RuneCountInString(name) > 64:
		return apierror.New(codes.InvalidArgument, "use up to 64 letters, digits and ._@+-, with a letter or a digit first", "%.80q cannot name a session", name)
	}
	return nil
}

// agent returns as much of the agent as can be part of a name. Off the record, even that is not kept.
func (o Options) agent() string {
	const maxLength = 32
	if o.OffRecord {
		return ""
	}
	return string(fit.First([]rune(notInName().ReplaceAllString(strings.ToValidUTF8(o.Agent, ""), "")), maxLength))
}

// Names makes up the names of sessions, such as "claude-3". It is safe for concurrent use.
type Names struct {
	// Used, if set, returns the highest count that history has after a prefix such as "claude-".
	Used func(prefix string) (uint64, error)

	mu    sync.Mutex
	given map[string]uint64 // by prefix, as history learns of a name only when its session opens
}

// Next returns a name that no session has had, with a count no lower than least, and that count.
func (n *Names) Next(options Options, least uint64) (name string, count uint64, err error) {
	prefix := cmp.Or(options.agent(), "session") + "-"
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.Used != nil {
		count, err = n.Used(prefix)
		if err != nil {
			return "", 0, err
		}
	}
	if n.given == nil {
		n.given = map[string]uint64{}
	}
	count = max(count+1, n.given[prefix]+1, least)
	n.given[prefix] = count
	return fmt.Sprint(prefix, count), count, nil
}
