package programs

import (
	"path"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
)

// confidential are the taints of what must not be posted, even where posting is ordinary work.
const confidential = effect.Secret | effect.Sensitive | effect.Environ

// holdsSecrets reports whether a file's name says that it does.
func holdsSecrets(file string) bool {
	name := strings.ToLower(path.Base(file))
	if oneOf(path.Ext(name), ".example .sample .template .dist .pub") {
		return false
	}
	return strings.HasPrefix(name, ".env") || strings.HasPrefix(name, "id_rsa") || strings.HasPrefix(name, "id_ed25519") ||
		oneOf(path.Ext(name), ".env .key .p12 .pfx .tfstate .tfvars") || oneOf(name, "credentials credentials.json secrets.json secrets.yml secrets.yaml .netrc .npmrc .pypirc")
}

// forge records a secret in what gh or glab would post. Issues, comments and reviews without one are ordinary work.
func forge(r *Reader, c call) {
	const texts, files = "-b --body -t --title -m --message -d --description -n --notes -c --comment -f --raw-field", "--body-file --notes-file --input"
	a := parse(c.args, texts+" "+files+" -F --field -R --repo -H --header -X --method")
	if !oneOf(a.first(), "issue pr mr release gist snippet api") {
		return
	}
	parts := a.values(texts)
	for _, name := range a.values(files) {
		parts = append(parts, upload(r, name, c.in))
	}
	for _, v := range a.values("-F --field") {
		if a.first() == "api" {
			parts = append(parts, payload(r, v, c.in))
		} else {
			parts = append(parts, upload(r, v, c.in))
		}
	}
	if oneOf(a.first(), "gist snippet") {
		parts = append(parts, r.readAll(a.after(2), effect.Shown, c.in))
	}
	posted := join(parts)
	if surely, _ := secret.Holds(posted.Text + "\n" + fold.Embedded(posted.Text)); surely {
		posted.Taint |= effect.Secret
	}
	if posted.Taint&confidential != 0 {
		r.send("POST", map[string]string{"gh": "github.com", "glab": "gitlab.com"}[c.name], value{Taint: posted.Taint}, 0)
	}
}

// lookup records a name that is looked up, where it may be a message to whoever serves its domain.
func lookup(r *Reader, c call) {
	const longestName = 40
	a := parse(c.args, "-c -W -w -i -t -s -p")
	carried := effect.TaintOf(a.values("-p")) // ping fills its packets with this
	for _, name := range a.operands {
		taint := name.Taint | carried
		surely, _ := secret.Holds(name.Text)
		if strings.Contains(name.Text, ".") && taint != 0 || taint&confidential != 0 {
			r.send("", name.Text, value{Taint: taint}, effect.Sends)
		} else if surely || len(name.Text) > longestName {
			r.Request("", name.Text, "", 0)
		}
	}
}

// messenger records what the client of another protocol sends.
func messenger(r *Reader, c call) value {
	a := parse(c.args, "-h --host -n --server -t -m -f -d -H -p -P -u -proto -import-path")
	host, named := a.last("-h --host -n --server")
	if c.name == "websocat" || c.name == "wscat" || c.name == "grpcurl" {
		host, named = value{Text: a.first()}, true
	}
	data := join(append(a.values("-m -d"), a.after(1)...))
	if c.name == "logger" {
		data = join(a.operands)
	}
	data.Taint |= r.readAll(a.values("-f"), effect.Shown, c.in).Taint
	if named && data.Taint&(confidential|effect.FileData) != 0 {
		return r.send("", host.Text, data, effect.Sends)
	}
	return r.other(c)
}

// visit records that a program is given a URL. What it would do with a secret in it is not sure, so that is no more than sensitive.
func (r *Reader) visit(url value) {
	var tags effect.Tags
	_, address := effect.SplitLogin(url)
	if address.Taint&confidential != 0 && strings.HasPrefix(url.Text, "http") {
		tags = effect.Sensitive
	}
	r.Request("", url.Text, "", tags)
}
