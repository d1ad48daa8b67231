package agents

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallax/internal/catalog"
	"parallax/internal/gitrepo"
)

// A Provider is what a command needs to reach its models. A program that is no known agent
// may be an unknown one, or start one, so it gets what all of them have for models alone.
type Provider struct {
	// Agent is the name of its description, or "".
	Agent string
	// Credentials are names of variables.
	Credentials []string
	// Hosts are names or patterns such as *.example.com. One from an address keeps its :PORT.
	Hosts []string
}

// ProviderOf is for those who need to know before Prepare can be called.
func ProviderOf(command []string) (Provider, error) {
	m, err := recognise(command)
	return m.provider(), err
}

func (m match) provider() (p Provider) {
	if m.Agent == nil {
		for _, a := range m.all {
			p.add(a.Model)
		}
	} else {
		p.Agent = m.Name
		p.add(m.Model)
		p.addFromSettings(m.Agent)
	}
	slices.Sort(p.Credentials)
	slices.Sort(p.Hosts)
	p.Credentials, p.Hosts = slices.Compact(p.Credentials), slices.Compact(p.Hosts)
	return p
}

func (p *Provider) add(m catalog.Model) {
	p.Credentials = append(p.Credentials, m.Credentials...)
	if p.Agent != "" {
		p.Credentials = append(p.Credentials, m.OtherCredentials...)
	}
	for _, host := range m.Hosts {
		whole := true
		host = os.Expand(host, func(name string) string {
			whole = whole && os.Getenv(name) != ""
			return os.Getenv(name)
		})
		if whole {
			p.Hosts = append(p.Hosts, host)
		}
	}
	for _, name := range m.URLVariables {
		p.addURL(os.Getenv(name))
	}
	for name, more := range m.With {
		if isOn(name) {
			p.add(more)
		}
	}
}

func (p *Provider) addURL(address string) {
	if u, err := url.Parse(address); err == nil && u.Hostname() != "" {
		p.Hosts = append(p.Hosts, strings.ToLower(u.Host))
	}
}

// addFromSettings reads the user's own files, and never what a session may have written.
func (p *Provider) addFromSettings(a *catalog.Agent) {
	for _, f := range a.Folders {
		for _, pattern := range f.Settings {
			for _, name := range glob(os.DirFS(f.Dir()), pattern) {
				text := gitrepo.ReadStart(filepath.Join(f.Dir(), name))
				p.Credentials = append(p.Credentials, groups(a.Model.CredentialPattern, text)...)
				for _, address := range groups(a.Model.URLPattern, text) {
					p.addURL(address)
				}
			}
		}
	}
}

func groups(pattern *regexp.Regexp, text string) (found []string) {
	if pattern == nil {
		return nil
	}
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// isOn reports whether a variable is set, and not to a word for "no".
func isOn(variable string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(os.Getenv(variable))))
}
