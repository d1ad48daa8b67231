package sandbox

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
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
func relay(socket int, proxy netip.AddrPort) (stop func(), _ error) {
	file := os.NewFile(uintptr(socket), "proxy")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go join(near.(*net.TCPConn), proxy)
		}
	}()
	return func() { _ = listener.Close() }, nil
}

func join(near *net.TCPConn, proxy netip.AddrPort) {
	defer near.Close()
	far, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(proxy))
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(far, near) // either side sees a failure as the end
		_ = far.CloseWrite()
	}()
	_, _ = io.Copy(near, far)
}
