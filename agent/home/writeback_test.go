package home

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACopyOfSettingsIsNeverWrittenBack(t *testing.T) {
	m := newMachine(t)
	users := m.users + "/settings"
	m.write(users, "with a token")
	first := m.start(m.session(Grant{Path: users, Writable: true, Named: true}))
	defer first.Close()
	second := m.start(m.session())
	m.check(second.Put("settings", []byte("without")), second.KeepCopies([]string{"settings"}), second.Close(), first.WriteBack())
	if text, err := os.ReadFile(users); string(text) != "with a token" {
		t.Errorf("the user's file has %q: %v", text, err)
	}
}

func TestACopyIsNotSetAside(t *testing.T) {
	m := newMachine(t)
	h := m.start(m.session())
	defer h.Close()
	m.check(h.Put("settings", []byte("a copy")), h.KeepCopies([]string{"settings"}), h.Link("settings", m.users+"/settings"))
	if aside, _ := filepath.Glob(m.private + "/settings.*"); len(aside) > 0 {
		t.Error(aside)
	}
}
