package sandbox

import (
	"net"
	"slices"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func queryFor(t testing.TB, names ...string) []byte {
	m := dnsmessage.Message{Header: dnsmessage.Header{ID: 7}}
	for _, name := range names {
		m.Questions = append(m.Questions, dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET})
	}
	query, err := m.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func TestOnlyNamesThatLeaveAreAskedAbout(t *testing.T) {
	var asked []string
	b := &broker{askEngine: func(kind, target string) bool {
		asked = append(asked, kind+" "+target)
		return target == "known.test"
	}}
	for _, c := range []struct {
		query   []byte
		allowed bool
		asked   []string
	}{
		{queryFor(t, "Known.TEST"), true, []string{"lookup known.test"}},
		{queryFor(t, "_ldap._tcp.known.test"), true, []string{"lookup known.test"}},
		{queryFor(t, "known.test", "x.known.test"), false, []string{"lookup known.test", "lookup x.known.test"}},
		{queryFor(t, "db", "printer.local", "app.localhost", "4.3.2.10.in-addr.arpa"), true, nil},
		{queryFor(t, "localhost.localdomain", "nas.lan", "nas.home", "db.corp"), true, nil},
		{queryFor(t, "1.2.0.192.in-addr.arpa"), false, []string{"peek "}},
		{queryFor(t, "secret.4.3.2.10.in-addr.arpa"), false, []string{"peek "}},
		{[]byte("no query at all"), false, []string{"peek "}},
	} {
		asked = nil
		if allowed := b.mayLookUp(c.query); allowed != c.allowed || !slices.Equal(asked, c.asked) {
			t.Errorf("%q: allowed %v, after %q", c.query, allowed, asked)
		}
	}
	if !isNear("db.corp.test", []string{"corp.test."}) || isNear("db.notcorp.test", []string{"corp.test", "."}) {
		t.Error("a search domain is not matched by its labels")
	}
}

func TestARelayPassesOnOnlyWhatIsAllowed(t *testing.T) {
	server, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		query := make([]byte, maxQuery)
		for n, from, err := server.ReadFromUDP(query); err == nil; n, from, err = server.ReadFromUDP(query) {
			_, _ = server.WriteToUDP(failedQuery(query[:n], dnsmessage.RCodeNameError), from)
		}
	}()
	var relays nameRelays
	defer relays.close()
	at, err := relays.to(server.LocalAddr().(*net.UDPAddr).AddrPort(), func(query []byte) bool { return namesAskedIn(query)[0] == "known.test" })
	if err != nil {
		t.Fatal(err)
	}
	client, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(at))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for name, want := range map[string]dnsmessage.RCode{"known.test": dnsmessage.RCodeNameError, "new.test": dnsmessage.RCodeRefused} {
		var m dnsmessage.Message
		reply := make([]byte, maxQuery)
		if _, err := client.Write(queryFor(t, name)); err != nil {
			t.Fatal(err)
		} else if n, err := client.Read(reply); err != nil || m.Unpack(reply[:n]) != nil || m.ID != 7 || m.RCode != want {
			t.Errorf("%s: got %v, %v", name, m.Header, err)
		}
	}
}
