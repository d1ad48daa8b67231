package guarded

import "testing"

func TestRisks(t *testing.T) {
	for _, text := range []string{
		"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tworktree = ../../sub\n",
		"[remote \"origin\"]\r\n\turl = https://example.invalid/a.git\r\n\tfetch = +refs/heads/*:refs/remotes/origin/*\r\n\tpartialclonefilter = blob:none\r\n",
		"# a comment\n[user]\n\tname = \"A # B\"\n[branch \"config\"]\n\tmerge = refs/heads/config\n[submodule \"a\"]\n\tupdate = rebase\n\tactive\n",
	} {
		if found := risks(text); found != nil {
			t.Errorf("%q has the risks %q", text, found)
		}
	}
	for _, text := range []string{
		"[core]\nfsmonitor = x", "[CORE]\n  HooksPath=x", "[core]\nsshCommand = x", "[alias]\nst = status", "[include]\npath = x",
		"[filter \"a\"]\nclean = x", "[diff \"a\"]\ntextconv = x", "[merge \"a\"]\ndriver = x", "[credential]\nhelper = x",
		"[submodule \"a\"]\nupdate = !x", "[protocol \"ext\"]\nallow = always", "[lfs \"customtransfer.a\"]\npath = x", "[pager]\nlog = x",
		// Forms that git reads and does not write.
		"[core] fsmonitor = x", "[filter.a]\nrequired", "\ufeff[alias]\na = x", "[core]\na = b\\\n[user]\nname = x", "[user]\nname = a\r[alias]",
	} {
		if risks(text) == nil {
			t.Errorf("%q has no risk", text)
		}
	}
}
