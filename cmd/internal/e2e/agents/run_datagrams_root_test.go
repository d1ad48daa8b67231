//go:build root

package agents

import (
	"slices"
	"strings"
	"testing"
)

// nameServer gives the address 192.0.2.1 to every name but those that a search domain has lengthened.
// It writes down each name, and each datagram to port 9.
const nameServer = `
import select, socket, sys
names, sink = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
names.bind(("192.0.2.8", 53)); sink.bind(("", 9))
print("ready", flush=True)
while True:
    for s in select.select([names, sink], [], [])[0]:
        data, sender = s.recvfrom(512)
        if s is sink:
            print(data.decode(), flush=True)
            continue
        at, labels = 12, []
        while data[at]:
            labels.append(data[at+1:at+1+data[at]].decode()); at += data[at] + 1
        print(".".join(labels), flush=True)
        found = data[at+2] == 1 and labels.count("test") < 2
        s.sendto(data[:2] + bytes([0x81, 0x80, 0, 1, 0, found, 0, 0, 0, 0]) + data[12:at+5] + found * bytes([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4, 192, 0, 2, 1]), sender)
`

// datagramClient takes arguments such as write:NAME, for the ways in which resolvers ask, and sendto:IP:TEXT.
const datagramClient = `
import os, socket, subprocess, sys
def attempt(how, target, text=None):
    s = socket.socket(type=socket.SOCK_DGRAM)
    query = bytes([0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + b"".join(bytes([len(l)]) + l.encode() for l in target.split(".")) + bytes([0, 0, 1, 0, 1])
    data, to = (text.encode(), (target, 9)) if text else (query, ("192.0.2.8", 53))
    if how == "read": return open(target).read()
    if how == "libc": return socket.getaddrinfo(target, 80)
    if how == "node": return subprocess.run(["node", "-e", "dns.resolve4(process.argv[1], e => process.exit(+!!e))", target]).returncode == 0
    if how == "sendto": s.sendto(data, to)
    if how == "sendmsg": s.sendmsg([data[:5], data[5:]], [], 0, to)
    if how == "write": s.connect(to); assert s.getsockname()[0].startswith("192.0.2."); os.write(s.fileno(), data)
    return text or s.recv(512)[3] == 0x80
for argument in sys.argv[1:]:
    try:
        done = attempt(*argument.split(":"))
    except OSError:
        done = False
    if not done: print(argument, flush=True)
`

func TestLookupsAndDatagramsNeedApprovalAfterASecret(t *testing.T) {
	w := unmounted(t)
	w.plant("etc/hosts", "127.0.0.1 localhost\n")
	w.plant("etc/nsswitch.conf", "hosts: files dns\n")
	w.plant("etc/resolv.conf", "nameserver 192.0.2.8\nsearch corp.test\noptions timeout:30\n")
	w.Write(".env", "A=1\n")
	w.Write("client.py", datagramClient)
	const (
		passing = `libc:before.test sendto:192.0.2.2:early read:.env libc:before.test libc:pypi.org node:pypi.org write:pypi.org sendto:pypi.org libc:db.corp.test
			write:192.0.2.2:known libc:approved.test write:approved.test sendmsg:192.0.2.3:approved`
		failing = `libc:secret.denied.test node:secret.denied.test write:secret.denied.test sendto:secret.denied.test sendmsg:secret.denied.test
			write:192.0.2.4:secret sendto:192.0.2.5:secret`
	)
	heard := w.Outside("heard")
	o := w.apart(`python3 ` + w.plant("server.py", nameServer) + ` >` + heard + ` & server=$!
		until test -s ` + heard + `; do sleep 0.05; done
		answer() { until parallax approvals 2>&1 | grep -q $2; do sleep 0.05; done; parallax $1 $(parallax approvals | head -c 10) >&2; }
		for mode in auto off; do
			parallax config set sandbox.namespaces $mode >&2
			parallax run -- python3 client.py ` + strings.Join(strings.Fields(passing+" "+failing), " ") + ` sendto:127.0.0.1:last-$mode & session=$!
			answer approve approved.test; answer approve 192.0.2.3; answer deny secret.denied.test; answer deny 192.0.2.5; wait $session
			until grep -q last-$mode ` + heard + `; do sleep 0.05; done
		done
		kill $server`)
	if want := strings.Fields(failing); !slices.Equal(strings.Fields(o.Stdout), slices.Concat(want, want)) {
		t.Error(o)
	}
	w.contains(o.Stderr, "so a connection to approved.test needs your approval", "refused  a connection to secret.denied.test", "refused  a connection to 192.0.2.5:9")
	got := w.ShIn(w.Scratch, "cat heard")
	if w.contains(got, "\nearly\n", "\nknown\n", "\napproved\n"); strings.Contains(got, "secret.denied.test\n") || strings.Contains(got, "\nsecret\n") {
		t.Errorf("the servers heard:\n%s", got)
	}
}
