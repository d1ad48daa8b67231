package agents

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// networkTools are shell functions that succeed if they get through.
const networkTools = `
unix() { python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\0"))' "$1"; }
datagram() { python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", sys.argv[1])' "$1"; }
tcp() { python3 -c 'import socket, sys; socket.create_connection(("127.0.0.1", sys.argv[1]))' "$1"; }
udp() { python3 -c 'import socket, sys; socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", int(sys.argv[1])))' "$1"; }
bound() { python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).bind(("", 0)); socket.if_nametoindex("lo")'; }
fastopen() { python3 -c 'import socket, sys; socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", int(sys.argv[1])))' "$1"; }
proxied() { curl -fsS --noproxy '' "$@"; }
own() { python3 -c '
import os, socket
for name in "own.sock", os.environ["TMPDIR"] + "/own.sock", "\0" + os.environ["TMPDIR"]:
    server = socket.socket(socket.AF_UNIX); server.bind(name); server.listen()
    socket.socket(socket.AF_UNIX).connect(name)
os.remove("own.sock")
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).send(b"x")
assert server.accept()[0].recv(1) == b"x"'; }
`

// site serves on loopback, and counts its connections.
func site(t *testing.T) (port int, connections *atomic.Int32) {
	connections = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "served", r.URL.Path, r.Header.Get("Proxy-Authorization"))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port, connections
}

func (w sandboxed) listen(address string) string {
	listener, err := net.Listen("unix", address)
	w.Check(err)
	w.t.Cleanup(func() { _ = listener.Close() })
	return address
}

func TestSessionReachesOnlyItsOwnSockets(t *testing.T) {
	atEachABI(t, func(t *testing.T, w sandboxed) {
		outside, abstract := w.listen(w.Outside("plain/s")), w.listen("@"+filepath.Base(w.Scratch))
		datagrams, err := net.ListenPacket("unixgram", w.Outside("plain/d"))
		w.Check(err)
		defer datagrams.Close()
		port, _ := site(t)
		script := networkTools + fmt.Sprintf(`own; unix $PARALLAX_SOCKET; fails unix %s; fails unix %s; fails datagram %s
			ln -sf %[1]s link; fails unix link`, outside, abstract, w.Outside("plain/d"))
		w.inSession(script+fmt.Sprintf("; tcp %d", port), "--write", w.Plain)
		w.contains(w.inSession(script, "--offline").Stderr, "the socket "+outside+" (2 times); allow it with --write "+outside)
		w.inSession(networkTools+"unix "+outside, "--write", outside)
	})
}

func TestSSHAgentIsAnOption(t *testing.T) {
	atEachABI(t, func(_ *testing.T, w sandboxed) {
		socket := w.listen(w.Outside("plain/agent"))
		w.plant("home/.ssh/id_dummy", "dummy")
		w.plant("home/.ssh/known_hosts", "")
		w.Env = append(w.Env, "SSH_AUTH_SOCK="+socket)
		w.inSession(networkTools + `test -z "${SSH_AUTH_SOCK-}"; fails unix ` + socket)
		const uses = networkTools + "unix $SSH_AUTH_SOCK; cat ~/.ssh/known_hosts; fails cat ~/.ssh/id_dummy"
		w.inSession(uses, "--ssh-agent")
		w.Run("config", "set", "sandbox.ssh_agent", "true")
		w.inSession(uses)
	})
}

func TestOffline(t *testing.T) {
	atEachABI(t, func(t *testing.T, w sandboxed) {
		port, connections := site(t)
		datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
		w.Check(err)
		defer datagrams.Close()
		o := w.inSession(networkTools+fmt.Sprintf("fails tcp %d; fails fastopen %[1]d; bound; fails udp %d", port, datagrams.LocalAddr().(*net.UDPAddr).Port), "--offline")
		w.contains(o.Stderr, fmt.Sprintf("a connection to 127.0.0.1:%d; replace --offline", port))
		if connections.Load() != 0 {
			t.Error("the server was reached")
		}
	})
}

func TestAllowHost(t *testing.T) {
	atEachABI(t, func(t *testing.T, w sandboxed) {
		allowed, _ := site(t)
		other, connections := site(t)
		o := w.inSession(networkTools+fmt.Sprintf(`own
			proxied http://localhost:%d/plain; proxied --proxytunnel http://localhost:%[1]d/tunnel; tcp %[1]d
			fails proxied http://localhost:%d; fails proxied --proxytunnel http://localhost:%[2]d; fails tcp %[2]d`, allowed, other),
			"--allow-host", fmt.Sprintf("localhost:%d", allowed))
		if o.Stdout != "served /plain \nserved /tunnel \n" || connections.Load() != 0 {
			t.Errorf("%v\nthe other server had %d connections", o, connections.Load())
		}
		w.contains(o.Stderr, fmt.Sprintf("(2 times); allow it with --allow-host localhost:%d", other))
		w.contains(w.Run("audit", "--type", "network.connected"), fmt.Sprintf("address=localhost:%d", allowed))
		w.contains(w.Run("audit", "--type", "sandbox.refused"), fmt.Sprintf("target=localhost:%d", other), fmt.Sprintf("target=127.0.0.1:%d", other))

		w.Run("config", "set", "sandbox.allow_hosts", fmt.Sprintf("127.0.0.1:%d", other))
		w.inSession(networkTools + fmt.Sprintf("proxied http://127.0.0.1:%d; fails tcp %d", other, allowed))
	})
}
