package agents

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// registryHost is in the certificate of httptest. Only the user's proxy knows the way to it.
	registryHost  = "example.com"
	registryURL   = "https://" + registryHost
	registryToken = "dummy5ecret"
)

// An internet is all that a test's user can reach: a proxy of their own, and behind it a
// private registry with the package dep in each format. Other hosts answer plain HTTP.
type internet struct {
	registry, plain, proxy *httptest.Server

	mu        sync.Mutex
	hosts     []string // that the proxy was asked for
	published bool
}

// online puts the workspace's user behind that proxy.
func (w sandboxed) online() *internet {
	n := new(internet)
	n.registry, n.plain, n.proxy = httptest.NewUnstartedServer(n), httptest.NewServer(n), httptest.NewServer(http.HandlerFunc(n.relay))
	n.registry.Config.ErrorLog = log.New(io.Discard, "", 0)
	n.registry.StartTLS()
	for _, server := range []*httptest.Server{n.registry, n.plain, n.proxy} {
		w.t.Cleanup(server.Close)
	}
	authority := w.plant("home/authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: n.registry.Certificate().Raw})))
	proxy := "http://user:" + registryToken + "@" + n.proxy.Listener.Addr().String()
	w.Env = append(w.Env, "HTTPS_PROXY="+proxy, "HTTP_PROXY="+proxy, "SSL_CERT_FILE="+authority)
	return n
}

func (n *internet) reached() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(n.hosts)))
}

func (n *internet) relay(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	n.hosts = append(n.hosts, r.URL.Hostname())
	n.mu.Unlock()
	switch {
	case !hasToken(r.Header.Get("Proxy-Authorization")):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method != http.MethodConnect:
		fmt.Fprintln(w, "served by", r.URL.Hostname())
	case r.Host != registryHost+":443":
		w.WriteHeader(http.StatusForbidden)
	default:
		far, err := net.Dial("tcp", n.registry.Listener.Addr().String())
		near, _, failure := http.NewResponseController(w).Hijack()
		if err != nil || failure != nil {
			return
		}
		pour := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go pour(far, near)
		pour(near, far)
	}
}

func hasToken(header string) bool {
	plain, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(header, "Basic "))
	return strings.HasSuffix(header, registryToken) || string(plain) == "user:"+registryToken
}

func (n *internet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := map[bool]string{true: "http://", false: "https://"}[r.TLS == nil] + r.Host
	file, found := packages(origin)[strings.TrimSuffix(r.URL.Path, "/")]
	switch {
	case !hasToken(r.Header.Get("Authorization")):
		w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPut:
		n.mu.Lock()
		defer n.mu.Unlock()
		n.published = true
		fmt.Fprint(w, "{}")
	case r.URL.Path == "/npm/moved":
		http.Redirect(w, r, "http://files.test/", http.StatusFound)
	case !found:
		http.NotFound(w, r)
	default:
		if strings.HasPrefix(file, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		fmt.Fprint(w, file)
	}
}

// packages has the registry's files by path.
func packages(origin string) map[string]string {
	const wheel, info, pom = "dep-1.0-py3-none-any.whl", "dep-1.0.dist-info/", "/maven/test/dep/1/dep-1.pom"
	tarball := tarOf("package/package.json", `{"name":"dep","version":"1.0.0"}`, "package/index.js", `console.log("it works")`)
	crate := tarOf("dep-1.0.0/Cargo.toml", "[package]\nname='dep'\nversion='1.0.0'", "dep-1.0.0/src/lib.rs", "// it works")
	files := map[string]string{
		"/npm/dep": fmt.Sprintf(`{"name":"dep","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":{"name":"dep","version":"1.0.0",
			"dist":{"tarball":"%s/npm/dep/-/dep-1.0.0.tgz","shasum":"%x"}}}}`, origin, sha1.Sum([]byte(tarball))),
		"/npm/dep/-/dep-1.0.0.tgz": tarball,

		"/pypi/simple/dep": `<!DOCTYPE html><a href="/pypi/packages/` + wheel + `">` + wheel + `</a>`,
		"/pypi/packages/" + wheel: zipOf("dep.py", `print("it works")`, info+"METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
			info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info+"RECORD", "dep.py,,\n"),

		"/cargo/index/config.json":     `{"dl":"` + origin + `/cargo/dl","auth-required":true}`,
		"/cargo/index/3/d/dep":         fmt.Sprintf(`{"name":"dep","vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`, sha256.Sum256([]byte(crate))),
		"/cargo/dl/dep/1.0.0/download": crate,

		"/go/corp.test/dep/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/go/corp.test/dep/@v/v1.0.0.mod":  "module corp.test/dep\n",
		"/go/corp.test/dep/@v/v1.0.0.zip":  zipOf("corp.test/dep@v1.0.0/dep.go", "package dep // it works"),

		pom: "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>dep</artifactId><version>1</version><packaging>pom</packaging><name>it works</name></project>",
	}
	files[pom+".sha1"] = fmt.Sprintf("%x", sha1.Sum([]byte(files[pom])))
	return files
}

// tarOf takes names and contents in turn.
func tarOf(files ...string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for file := range slices.Chunk(files, 2) {
		_ = archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))})
		fmt.Fprint(archive, file[1])
	}
	_, _ = archive.Close(), compressed.Close()
	return out.String()
}

func zipOf(files ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		entry, _ := archive.Create(file[0])
		fmt.Fprint(entry, file[1])
	}
	_ = archive.Close()
	return out.String()
}

// An install is a tool that must get dep from the registry. In its texts, {url} is the
// registry, {host} that without the scheme, {login} that with the login, and § the token.
type install struct {
	files  map[string]string // from the scratch folder
	env    []string
	path   []string
	script string
	plain  bool // the registry is on loopback, without TLS
}

// atHome is a project in the home, where tools meet the user's own settings as they look upward.
func atHome(t *testing.T) sandboxed {
	w := sandboxed{newShielded(t)}
	w.Workspace = w.Another("home/src/app")
	return w
}

func (c install) works(t *testing.T) {
	for _, mode := range []string{"auto", "off"} {
		t.Run("namespaces="+mode, func(t *testing.T) {
			w := atHome(t)
			w.Mount()
			w.Run("config", "set", "sandbox.namespaces", mode)
			c.worksIn(t, w)
			w.contains(w.Run("audit", "--type", "sandbox.started"), fmt.Sprint("namespaces=", mode == "auto"))
		})
	}
}

func (c install) worksIn(t *testing.T, w sandboxed) {
	n, url := w.online(), registryURL
	if c.plain {
		url = n.plain.URL
	}
	scheme, host, _ := strings.Cut(url, "://")
	fill := strings.NewReplacer("{url}", url, "{host}", host, "{login}", scheme+"://user:"+registryToken+"@"+host, "§", registryToken, "{scratch}", w.Scratch).Replace
	script := fill(c.script) + "\nenv >env.txt\n"
	for name, text := range c.files {
		script += "cat " + w.plant(name, fill(text)) + " 2>/dev/null || :\n"
	}
	w.Env = append(w.Env, "PATH="+sessionPath(c.path...))
	for _, setting := range c.env {
		w.Env = append(w.Env, fill(setting))
	}
	o := w.inSession(script + `fails grep -rsl "dummy5ecre[t]" ~/ . $(dirname ${npm_config_userconfig-.}); fails grep -rl --exclude=env.txt "${HTTPS_PROXY#*@}" .`)
	if !strings.Contains(o.Stdout, "it works") || strings.Contains(o.Stdout+o.Stderr, registryToken) {
		t.Error(o)
	}
	if others := slices.DeleteFunc(n.reached(), func(host string) bool { return host == registryHost }); len(others) > 0 {
		t.Errorf("it also went to %s", others)
	}
}
