package sandbox

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"

	"golang.org/x/sys/unix"

	"parallax/internal/stream"
)

// listenAsProxy brings up the loopback of a new network namespace, and takes the proxy's address
// there, if there is a proxy. The supervisor gets the socket, and relays.
func listenAsProxy(proxy netip.AddrPort) (sockets []int, _ error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return nil, err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback); err != nil || !proxy.IsValid() {
		return nil, err
	}
	err = unix.Bind(fd, &unix.SockaddrInet4{Addr: proxy.Addr().As4(), Port: int(proxy.Port())})
	return []int{fd}, errors.Join(err, unix.Listen(fd, unix.SOMAXCONN))
}

// relay passes each connection to that socket on to the real proxy, until it is stopped.
func relay(socket int, proxy string) (stop func(), _ error) {
	file := os.NewFile(uintptr(socket), "proxy")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				defer near.Close()
				if far, err := dialProxy(proxy); err == nil {
					defer far.Close()
					stream.Join(near, far)
				}
			}()
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// dialProxy returns a connection that has shown the password. Java sends none, and the proxy
// cannot see that a relayed connection is the session's.
func dialProxy(address string) (net.Conn, error) {
	proxy, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).Dial("tcp", proxy.Host)
	if err != nil {
		return nil, err
	}
	login := base64.StdEncoding.EncodeToString([]byte(proxy.User.String()))
	var reply *http.Response
	if _, err = fmt.Fprintf(conn, "HEAD / HTTP/1.1\r\nHost: %s\r\nProxy-Authorization: Basic %s\r\n\r\n", proxy.Host, login); err == nil {
		reply, err = http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead}) // nothing follows it unasked
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, reply.Body.Close()
}
