package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// API is the settings of the REST API and the page.
type API struct {
	Enabled bool
	Addr    string
}

var apiKeys = []key{
	{
		name: "api.enabled", preset: "false",
		about: "Whether each mount starts the REST API. \"parallax ui\" starts it in any case.",
		read:  func(c *Config, v string) (string, error) { return readSwitch(&c.API.Enabled, v) },
	},
	{
		name: "api.addr", preset: "127.0.0.1:0",
		about: "The loopback address of the REST API. Port 0 is any free one.",
		read:  func(c *Config, v string) (string, error) { return readLoopback(&c.API.Addr, v) },
	},
}

func readLoopback(into *string, value string) (string, error) {
	host, port, _ := net.SplitHostPort(strings.ToLower(value))
	ip, _ := netip.ParseAddr(host)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host != "localhost" && (!ip.IsLoopback() || ip.Zone() != "") {
		return "", fmt.Errorf("%.80q is not an address on loopback, such as localhost:8090, 127.0.0.1:8090 or [::1]:8090", value)
	}
	*into = net.JoinHostPort(host, strconv.FormatUint(number, 10))
	return *into, nil
}
