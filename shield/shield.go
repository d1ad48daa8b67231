package shield

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/internal/textfile"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/policy"
	"parallax/shield/internal/rules"
)

// Files is all that Shield asks of the filesystem. Names are absolute, and the
// errors are those of package os. A daemon must answer for its workspace from
// the covered tree, since a call into its own mount would never return.
type Files interface {
	Readlink(name string) (string, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	// Open opens a regular file for reading. It follows no symlink at the end, and never waits for a pipe.
	Open(name string) (io.ReadCloser, error)
}

type osFiles struct{}

func (osFiles) Readlink(name string) (string, error)       { return os.Readlink(name) }
func (osFiles) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (osFiles) Open(name string) (io.ReadCloser, error) {
	return textfile.OpenRegular(unix.AT_FDCWD, name)
}

// Options say what a Shield protects. Only Root is needed.
type Options struct {
	Root   string // the workspace, as an absolute path; it need not exist
	Policy Policy
	// Getenv gives HOME, TMPDIR and the XDG directories. By default it is os.Getenv.
	Getenv func(string) string
	// Files resolves symlinks, and reads the project's settings and scripts. By default it is the filesystem as this process sees it.
	Files Files
	// Protected lists more files that nothing may change, such as the program and a policy file.
	Protected []string
	// PID is that of the daemon, which nothing may signal.
	PID        int
	Classifier Classifier
}

// A Shield judges intents by Tiers 0 and 1. It never changes, so it is safe for
// concurrent use; when the policy changes, make another.
type Shield struct {
	world      *place.World
	policy     Policy
	tier0      *policy.Matcher
	classifier Classifier
}

// New makes a Shield. It is cheap: the built-in rules are read when the first intent is judged.
func New(o Options) (*Shield, error) {
	for _, name := range append([]string{o.Root}, o.Protected...) {
		if !filepath.IsAbs(name) {
			return nil, fmt.Errorf("%q is not an absolute path", name)
		}
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Files == nil {
		o.Files = osFiles{}
	}
	world := place.NewWorld(o.Root, o.Getenv, o.Files)
	tier0, err := policy.Bind(o.Policy.parsed, world, o.Protected, o.PID)
	if err != nil {
		return nil, err
	}
	return &Shield{world, o.Policy, tier0, o.Classifier}, nil
}

// Judge returns the verdict on an intent. The verdict holds even with an error,
// which says that a part of Shield failed, and is for the audit log.
func (s *Shield) Judge(ctx context.Context, in Intent) (v Verdict, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			v, err = failure(), fmt.Errorf("judging an intent: %v", cause)
		}
	}()
	// Each effect is judged alone, so that an allow rule lifts no more than it matches.
	var ruling policy.Ruling
	var search policy.Search
	effects := s.trace(&in)
	left := effects[:0]
	for i := range effects {
		own := in.Started.heeds(s.tier0.Judge(string(in.Type), &effects[i], &search))
		if own.Action != policy.None && own.Action != policy.Allow {
			own.Reason = s.locate(&effects[i], false) + own.Reason
		}
		ruling = ruling.Or(own)
		if own.Fixed {
			return verdictOf(own), nil
		} else if own.Action != policy.Allow {
			left = append(left, effects[i])
		}
	}
	if ruling.Action == policy.Deny || ruling.Action == policy.Allow && len(left) == 0 {
		return verdictOf(ruling), nil
	}
	objections, err := s.tier1(left, in.Started)
	if len(objections) > 0 && objections[0].Decision == Block {
		return objections[0], err
	}
	// What the user wants to be asked about comes first, and so is never left to a model.
	if v, strict := s.strictNetwork(left); strict && in.Started == nil {
		objections = slices.Insert(objections, 0, v)
	}
	if ruling.Action == policy.Ask {
		objections = slices.Insert(objections, 0, verdictOf(ruling))
	}
	switch {
	case len(objections) > 0 && objections[0].Decision == Escalate:
		v = escalate(objections, left)
	case len(objections) > 0:
		v = objections[0]
	case ruling.Action == policy.Allow:
		v = verdictOf(ruling)
	default:
		v = Verdict{Decision: Allow, Tier: 1, Reason: "No rule objects."}
	}
	return s.classify(ctx, &in, left, v)
}

// escalate returns a verdict that has the rule of the first objection, and tells of the others, as an approval lifts them all.
func escalate(objections []Verdict, effects []effect.Effect) Verdict {
	const maxTold = 4
	v, grounds := objections[0], sha256.New()
	for i, other := range objections {
		fmt.Fprintf(grounds, "%q", other.Rule)
		if i > 0 && i < maxTold && other.Decision == Escalate {
			v.Reason += fmt.Sprintf(" Also (%s): %s", other.Rule, other.Reason)
		}
	}
	for _, e := range effects {
		if e.Path != nil && e.Tags&effect.Planted == 0 {
			fmt.Fprintf(grounds, " %q", e.Path.Abs)
		}
	}
	if i := slices.IndexFunc(effects, func(e effect.Effect) bool { return e.Origin != nil }); i >= 0 {
		grounds.Write(effects[i].Origin.Digest())
	}
	v.Grounds = hex.EncodeToString(grounds.Sum(nil))
	return v
}

func failure() Verdict {
	return Verdict{Decision: Block, Tier: 1, Rule: "shield-error", Severity: High, Reason: "Shield failed on this intent. Try a simpler form of it, and tell the user."}
}

// tier1 returns a verdict for each built-in rule that matches, the worst first.
func (s *Shield) tier1(effects []effect.Effect, started *Started) (verdicts []Verdict, _ error) {
	set, err := rules.Builtin()
	if err != nil {
		return []Verdict{failure()}, err
	}
	for hits := slices.DeleteFunc(set.Match(s.world.RootViews, effects), started.ignores); len(hits) > 0; {
		hit := rules.Worst(hits)
		v := Verdict{Tier: 1, Rule: hit.Rule.ID, Reason: hit.Rule.Reason, Severity: Severity(hit.Rule.Severity)}
		v.Decision = s.policy.Decision(v.Severity)
		if hit.Planted() {
			v.Decision, v.Reason = Escalate, "This writes a script that Shield would stop if it saw it run. "+v.Reason
		} else if hit.Effect.Origin != nil && v.Decision != Allow {
			// Shield cannot be sure that the script gets to that line.
			v.Decision, v.Reason = Escalate, s.locate(hit.Effect, true)+v.Reason
		}
		verdicts, hits = append(verdicts, v), slices.DeleteFunc(hits, func(h rules.Hit) bool { return h.Rule.ID == v.Rule })
	}
	// A preset may allow a rule that outranks one which it does not.
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return strictness[b.Decision] - strictness[a.Decision] })
	return verdicts, nil
}

var strictness = map[Decision]int{Allow: 0, Escalate: 1, Block: 2}

func (s *Shield) strictNetwork(effects []effect.Effect) (Verdict, bool) {
	return Verdict{
			Decision: Escalate, Rule: "strict-network", Severity: Medium,
			Reason: "The strict preset asks before any request to another machine. Say why it is needed and wait, or ask the user to allow the host.",
		}, s.policy.Preset() == policy.Strict && slices.ContainsFunc(effects, func(e effect.Effect) bool {
			return e.Kind == effect.Connect && e.Tags&(effect.Remote|effect.Planted) == effect.Remote
		})
}
