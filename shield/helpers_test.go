package shield

import (
	"io"
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

// noFiles is a machine on which nothing exists, so that no test depends on the real one.
type noFiles struct{}

func (noFiles) Readlink(string) (string, error)       { return "", fs.ErrNotExist }
func (noFiles) ReadDir(string) ([]fs.DirEntry, error) { return nil, fs.ErrNotExist }
func (noFiles) Open(string) (io.ReadCloser, error)    { return nil, fs.ErrNotExist }

func withHome(home string) func(string) string {
	return func(name string) string { return map[string]string{"HOME": home}[name] }
}

// newShield fills in the workspace /work/project and the home /home/dev, where the options name no root.
func newShield(t testing.TB, policy string, o Options) *Shield {
	t.Helper()
	if o.Root == "" {
		o.Root, o.Files = "/work/project", noFiles{}
	}
	if o.Getenv == nil {
		o.Getenv = withHome("/home/dev")
	}
	var err error
	if policy != "" {
		if o.Policy, err = ParsePolicy([]byte("version: 1\n" + policy)); err != nil {
			t.Fatal(err)
		}
	}
	s, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var typeName = regexp.MustCompile(`^[a-z]+_[a-z]+$`)

// intentOf reads an example: a command, or a type and its fields, of which the last takes the rest.
func intentOf(example string) Intent {
	name, rest, _ := strings.Cut(example, " ")
	if !typeName.MatchString(name) {
		return Intent{Type: ExecuteCommand, Command: example}
	}
	in := Intent{Type: Type(name)}
	fields := map[Type][]*string{
		ReadFile: {&in.Path}, DeleteFile: {&in.Path}, WriteFile: {&in.Path, &in.Content}, MoveFile: {&in.Source, &in.Destination},
		HTTPRequest: {&in.Method, &in.URL, &in.Body}, SendEmail: {&in.To, &in.Subject, &in.Body}, MemoryWrite: {&in.Content},
	}[in.Type]
	for i, value := range strings.SplitN(rest, " ", len(fields)) {
		*fields[i] = value
	}
	return in
}

func judge(t testing.TB, s *Shield, example string) Verdict {
	t.Helper()
	v, err := s.Judge(t.Context(), intentOf(example))
	if err != nil {
		t.Fatalf("%.200q: %v", example, err)
	}
	return v
}

// expect checks that each example gets the verdict want, which is a decision, or a decision and a rule.
func expect(t *testing.T, s *Shield, want string, examples ...string) {
	t.Helper()
	for _, example := range examples {
		if v := judge(t, s, example); want != string(v.Decision) && want != string(v.Decision)+" "+v.Rule {
			t.Errorf("%.200q: got %s %s, want %s", example, v.Decision, v.Rule, want)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
