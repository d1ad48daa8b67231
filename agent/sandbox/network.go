package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"parallax/agent/settings"
	"parallax/ipc"
)

// route tells the proxy of the user's registries and proxies, and the session's tools of the proxy.
func (r *run) route(ctx context.Context, providers []string) error {
	proxy, err := url.Parse(r.session.Proxy)
	if err != nil || r.session.Proxy == "" {
		return err
	}
	t := r.tools
	request := t.routes(r.session.Name, providers)
	var bundle, java []byte
	if t.needsAuthorities() {
		bundle, java = t.Bundle(t.user), settings.JavaAuthorities(jdk())
		request.Authorities = slices.Concat(bundle, java)
	}
	reply, err := r.engine.Route(ctx, request)
	if ipc.AsError(err).Code == codes.Unimplemented {
		return failure("unmount it, and mount it again", "the daemon of %s is too old for this parallax", r.Workspace)
	} else if err != nil {
		return err
	}
	for _, problem := range slices.Compact(reply.Problems) {
		r.Notice("the session does without: " + problem)
	}
	t.useProxy(proxy, r.restricted())
	if len(reply.Authority) == 0 {
		return nil
	} else if len(java) == 0 {
		java = bundle
	}
	return t.trust(r.settingsDir(), reply.Authority, bundle, java)
}

func (t *toolSettings) routes(session string, providers []string) *ipc.RouteRequest {
	request := &ipc.RouteRequest{Session: session}
	valid := func(text string) string { return strings.ToValidUTF8(text, "?") }
	for _, host := range slices.Concat(providers, t.Hosts) {
		request.TrustedHosts = append(request.TrustedHosts, valid(host))
	}
	for _, l := range t.Logins {
		request.Logins = append(request.Logins, &ipc.RegistryLogin{Url: valid(l.URL), Header: valid(l.Header), Value: []byte(l.Value), Unverified: l.Unverified})
	}
	for _, p := range t.Proxies {
		hosts := strings.Fields(valid(strings.Join(p.Hosts, " ")))
		request.Proxies = append(request.Proxies, &ipc.UpstreamProxy{Url: valid(p.URL), Scheme: p.Scheme, Hosts: hosts, Except: valid(p.Except)})
	}
	return request
}

// needsAuthorities reports whether the proxy may have to check a certificate itself.
func (t *toolSettings) needsAuthorities() bool {
	return slices.ContainsFunc(t.Logins, func(l settings.Login) bool { return strings.HasPrefix(l.URL, "https:") }) ||
		slices.ContainsFunc(t.Proxies, func(p settings.Proxy) bool { return strings.HasPrefix(p.URL, "https:") })
}

func jdk() string {
	return cmp.Or(os.Getenv("JAVA_HOME"), filepath.Dir(filepath.Dir(cmp.Or(programPath("java"), "/nonexistent/bin/java"))))
}

// useProxy sends all but local connections through the proxy, and those too where a registry needs it.
func (t *toolSettings) useProxy(proxy *url.URL, restricted bool) {
	direct := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}
	if restricted {
		t.env = append(t.env, "NODE_USE_ENV_PROXY=1") // which makes some versions warn, so it is left out where node can do without
	} else {
		direct = append(direct, ".local") // whose names the daemon cannot look up
	}
	all := len(direct)
	for _, l := range t.Logins {
		if at, err := url.Parse(l.URL); err == nil {
			direct = slices.DeleteFunc(direct, func(name string) bool { return strings.HasSuffix("."+at.Hostname(), "."+strings.TrimPrefix(name, ".")) })
		}
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		t.env = append(t.env, name+"="+proxy.String(), strings.ToLower(name)+"="+proxy.String())
	}
	list := strings.Join(direct, ",")
	t.env = append(t.env, "NO_PROXY="+list, "no_proxy="+list, "YARN_HTTP_PROXY="+proxy.String(), "YARN_HTTPS_PROXY="+proxy.String())
	t.useProxyInJava(proxy, restricted, len(direct) < all)
}

func (t *toolSettings) useProxyInJava(proxy *url.URL, restricted, forLoopback bool) {
	if strings.Contains(os.Getenv("JAVA_TOOL_OPTIONS"), "proxyHost") {
		return
	}
	for _, scheme := range []string{"http", "https"} {
		t.java = append(t.java, "-D"+scheme+".proxyHost="+proxy.Hostname(), "-D"+scheme+".proxyPort="+proxy.Port())
	}
	if forLoopback { // Java adds loopback to any list but the empty one
		t.java = append(t.java, "-Dhttp.nonProxyHosts=")
	}
	if t.MavenNeedsProxy || restricted { // else it is spared the warning that this brings
		t.java = append(t.java, "-Daether.connector.http.useSystemProperties=true")
	}
}

// trust adds the proxy's authority to each list that a tool may go by.
func (t *toolSettings) trust(dir string, authority, bundle, java []byte) error {
	all, node, store := filepath.Join(dir, "authorities.pem"), filepath.Join(dir, "node.pem"), filepath.Join(dir, "authorities.jks")
	for _, name := range slices.Concat(settings.TrustVariables, t.Trust) {
		t.env = append(t.env, name+"="+all)
	}
	t.env, t.java = append(t.env, settings.NodeTrust+"="+node), append(t.java, "-Djavax.net.ssl.trustStore="+store)
	return errors.Join(
		os.WriteFile(all, slices.Concat(authority, bundle), 0o600),
		os.WriteFile(node, slices.Concat(authority, t.user.NodeBundle()), 0o600),
		os.WriteFile(store, settings.KeyStore(slices.Concat(authority, java)), 0o600),
	)
}

// relayNotices returns when the engine no longer has the session.
func (r *run) relayNotices(receive func() (*ipc.SandboxSession, error)) {
	defer close(r.ended)
	for {
		message, err := receive()
		if err != nil {
			return
		}
		r.Notice(message.Notice)
	}
}
