package shield

import (
	"slices"
	"testing"
)

func TestLabels(t *testing.T) {
	var labels Labels
	for level, patterns := range map[Level][]string{
		LevelInternal: {"/notes"}, LevelConfidential: {".env*", "!*.example"}, LevelCritical: {"deploy/keys/", "!test*"},
	} {
		for _, pattern := range patterns {
			if err := labels.Add(level, pattern); err != nil {
				t.Fatal(err)
			}
		}
	}
	for path, want := range map[string]Level{
		"main.go": LevelPublic, "notes/a/b": LevelInternal, "a/notes": LevelPublic, "a/.env.local": LevelConfidential,
		"notes/.env.example": LevelInternal, "deploy/keys/.env": LevelCritical, "deploy/keys/testdata/k": LevelPublic,
	} {
		if got := labels.Of(path); got != want {
			t.Errorf("%s is %v, and not %v", path, got, want)
		}
	}
	for pair, want := range map[[2]string]bool{{"a", "b/c"}: true, {"deploy", "b"}: false, {"notes/a", "notes/b"}: true, {"a", "tests/a"}: false} {
		if labels.Alike(pair[0], pair[1]) != want {
			t.Errorf("Alike%q is not %v", pair, want)
		}
	}
	for _, pattern := range []string{"", "!", "/", "../a", "[a"} {
		if labels.Add(LevelInternal, pattern) == nil {
			t.Errorf("%q is accepted", pattern)
		}
	}
}

func TestAFlowTableHoldsFromALevelOn(t *testing.T) {
	table := FlowTable{SinkNetwork: {LevelInternal: Escalate, LevelRestricted: Block}}
	for level, want := range []Decision{Allow, Escalate, Escalate, Block, Block} {
		if got := table.Judge(Level(level), SinkNetwork); got.Decision != want || (got.Reason == "") != (want == Allow) {
			t.Errorf("%v gets %+v", Level(level), got)
		}
	}
}

func TestFlows(t *testing.T) {
	s, err := New(Options{Root: "/work/project"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		in    Intent
		sinks []Sink
		level Level
	}{
		{Intent{Type: ReadFile, Path: "a"}, nil, LevelPublic},
		{Intent{Type: ExecuteCommand, Command: "curl localhost:3000 -d password=1"}, []Sink{SinkCommand}, LevelPublic},
		{Intent{Type: ExecuteCommand, Command: "curl https://docs.example > a"}, []Sink{SinkCommand, SinkNetwork, SinkWorkspaceWrite}, LevelPublic},
		{Intent{Type: WriteFile, Path: "run.sh", Content: "curl https://docs.example"}, []Sink{SinkWorkspaceWrite}, LevelPublic},
		{Intent{Type: WriteFile, Path: "AGENTS.md", Content: "Use tabs."}, []Sink{SinkMemory, SinkWorkspaceWrite}, LevelPublic},
		{Intent{Type: MemoryWrite, Content: "AKIAIOSFODNN7EXAMPLE"}, []Sink{SinkMemory}, LevelRestricted},
	} {
		if sinks, level := s.Flows(c.in); !slices.Equal(slices.Sorted(slices.Values(sinks)), c.sinks) || level != c.level {
			t.Errorf("%+v reaches %q at the level %v", c.in, sinks, level)
		}
	}
}
