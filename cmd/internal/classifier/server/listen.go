package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Listen opens a loopback HOST:PORT, unix:PATH, or fd:N for a listening socket that was inherited.
func Listen(address string) (net.Listener, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return listenUnix(path)
	}
	if number, ok := strings.CutPrefix(address, "fd:"); ok {
		return inherit(number)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%w; use HOST:PORT, unix:PATH or fd:N", err)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, notLoopback(address)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

func notLoopback(address string) error {
	return fmt.Errorf("%s is not a loopback address, and the sidecar checks no caller; use localhost:PORT or unix:PATH", address)
}

// listenUnix replaces a socket that a killed sidecar left, and nothing else.
func listenUnix(path string) (net.Listener, error) {
	if path == "" {
		return nil, errors.New("unix: needs the path of a socket")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}
	return net.Listen("unix", path)
}

func inherit(number string) (net.Listener, error) {
	fd, err := strconv.Atoi(number)
	if err != nil || fd < 0 {
		return nil, fmt.Errorf("fd:%s does not name a descriptor; use one like fd:3", number)
	}
	if listening, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN); err != nil || listening == 0 {
		return nil, fmt.Errorf("descriptor %d is not a listening socket; the parent process must pass one", fd)
	}
	file := os.NewFile(uintptr(fd), "fd:"+number)
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		listener.Close()
		return nil, notLoopback(tcp.String())
	}
	return listener, nil
}
