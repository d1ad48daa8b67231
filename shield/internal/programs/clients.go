package programs

import (
	"path"
	"strings"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/scope"
)

// client handles the programs that talk to other machines.
func client(r *Reader, c call) (value, bool) {
	switch c.name {
	case "curl":
		return curl(r, c), true
	case "wget", "aria2c", "axel":
		return wget(r, c), true
	case "http", "https", "xh":
		return httpie(r, c), true
	case "nc", "ncat", "netcat", "nc.traditional", "nc.openbsd", "telnet":
		return netcat(r, c), true
	case "socat":
		return socat(r, c), true
	case "ssh", "sftp", "ftp", "lftp", "tftp":
		a := parseLeading(c.args, "-i -p -P -l -o -F -J -L -R -D -b -c -e -E -m -S -W -u")
		if len(a.operands) > 0 {
			return r.send("", a.first(), value{Text: c.in.Text, Taint: c.in.Taint | effect.TaintOf(a.operands)}, 0), true
		}
	case "ssh-add":
	case "ssh-keygen":
		keygen(r, c)
	case "scp", "rsync":
		remoteCopy(r, parse(c.args, "-i -P -o -F -J -e --rsh --exclude --include --filter --exclude-from"))
	case "dig", "nslookup", "host", "drill", "kdig", "delv", "resolvectl", "ping", "ping6", "traceroute", "whois":
		lookup(r, c)
	case "getent":
		if len(c.args) > 0 && strings.Contains(c.args[0].Text, "hosts") {
			lookup(r, c)
		}
		return value{}, false
	case "websocat", "wscat", "grpcurl", "mosquitto_pub", "logger": //nolint:misspell // its name
		return messenger(r, c), true
	case "mail", "mailx", "sendmail", "mutt", "msmtp", "swaks":
		a := parse(c.args, "-s -a -A -r -f --to --attach --body")
		body := join(append(a.values("-s --body"), c.in, r.readAll(a.values("-a -A --attach"), effect.Shown, value{})))
		recipients := append(effect.Texts(a.operands), effect.Texts(a.values("--to"))...)
		if len(recipients) == 0 {
			recipients = []string{scope.AnyName.Text} // they are in the message
		}
		for _, to := range recipients {
			r.send("", to, body, effect.Mail|effect.Sends)
		}
	default:
		return value{}, false
	}
	return effect.Opaque(0), true
}

// payload returns what an option sends, which is a file's contents where it says @FILE.
func payload(r *Reader, v, in value) value {
	key, name, ok := strings.Cut(v.Text, "@")
	if !ok {
		key, name, ok = strings.Cut(v.Text, "=<")
		key += "="
	}
	if !ok || key != "" && !strings.HasSuffix(key, "=") {
		return v
	}
	name, _, _ = strings.Cut(name, ";")
	return upload(r, value{Text: name}, in)
}

func upload(r *Reader, name, in value) value {
	return r.readAll([]value{name}, effect.Shown, in)
}

// fetch records a request to each URL. Save names the file for the answer, if any.
func fetch(r *Reader, request effect.Fetch, urls, body []value, save func(url string) string) value {
	out := effect.Opaque(0)
	if len(body) > 0 {
		request.Body, request.Tags = join(body), effect.Sends
	}
	for _, url := range urls {
		request.URL = url
		answer := r.Fetch(request)
		if name := save(url.Text); name != "" && name != "-" {
			r.Write(value{Text: name}, answer, false)
		} else {
			out.Taint |= answer.Taint
		}
	}
	return out
}

func fileOf(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return path.Base(url)
}

func curl(r *Reader, c call) value {
	const data = "-d --data --data-binary --data-urlencode --data-ascii --json -F --form"
	const headers = "-H --header -A --user-agent -e --referer --url-query"
	const logins = "-u --user --oauth2-bearer -b --cookie"
	a := parse(c.args, data+" "+headers+" "+logins+" --data-raw --form-string -T --upload-file -X --request -o --output --url -x --proxy "+
		"-m --max-time --connect-timeout --retry --retry-delay -w --write-out -c --cookie-jar -D --dump-header -K --config -r --range -C "+
		"--cacert --cert --key -E --resolve --unix-socket --proto --max-redirs --output-dir --limit-rate --noproxy --mail-from --mail-rcpt")
	for i, o := range a.options { // these take NAME@FILE, where the others take NAME=@FILE
		if oneOf(o.name, "--data-urlencode --url-query") && !strings.Contains(o.Text, "=") {
			a.options[i].Text = strings.Replace(o.Text, "@", "=@", 1)
		}
	}
	body := a.values("--data-raw --form-string")
	for _, v := range a.values(data) {
		body = append(body, payload(r, v, c.in))
	}
	method, _ := a.last("-X --request")
	request := effect.Fetch{Method: method.Text, Logins: a.values(logins)}
	for _, v := range a.values(headers) {
		request.Headers = append(request.Headers, payload(r, v, c.in))
	}
	for _, name := range a.values("-T --upload-file") {
		body = append(body, upload(r, name, c.in))
	}
	if a.has("-G --get") { // the data is the query
		request.Headers, body = append(request.Headers, body...), nil
	}
	r.readAll(a.values("--unix-socket"), 0, value{})
	return fetch(r, request, append(a.values("--url"), a.operands...), body, func(url string) string {
		if a.has("-O --remote-name") {
			return fileOf(url)
		}
		name, _ := a.last("-o --output")
		return name.Text
	})
}

func wget(r *Reader, c call) value {
	a := parse(c.args, "-O --output-document -P --directory-prefix -o -a -i -t -T -U -e -l -A -R --header --method "+
		"--post-data --post-file --body-data --body-file --user --password --http-password --referer --user-agent --tries --timeout")
	body := a.values("--post-data --body-data")
	for _, name := range a.values("--post-file --body-file") {
		body = append(body, upload(r, name, c.in))
	}
	method, _ := a.last("--method")
	request := effect.Fetch{Method: method.Text, Headers: a.values("--header -U --user-agent --referer"), Logins: a.values("--user --password --http-password")}
	return fetch(r, request, a.operands, body, func(url string) string {
		if name, ok := a.last("-O --output-document"); ok || a.has("--spider") {
			return name.Text
		} else if dir, ok := a.last("-P --directory-prefix"); ok {
			return dir.Text + "/" + fileOf(url)
		}
		return fileOf(url)
	})
}

func httpie(r *Reader, c call) value {
	a := parse(c.args, "-a --auth -A --auth-type -o --output")
	request := effect.Fetch{Logins: a.values("-a --auth")}
	if oneOf(a.first(), "GET HEAD POST PUT PATCH DELETE") {
		request.Method, a.operands = a.first(), a.after(1)
	}
	var body []value
	if c.in.Text != "" {
		body = append(body, c.in)
	}
	for _, item := range a.after(1) {
		if strings.ContainsAny(item.Text, "=@") && !strings.Contains(item.Text, "==") {
			if !strings.Contains(item.Text, "=") { // a file's field
				item.Text = strings.Replace(item.Text, "@", "=@", 1)
			}
			body = append(body, payload(r, item, c.in))
		} else {
			request.Headers = append(request.Headers, item)
		}
	}
	return fetch(r, request, a.operands[:min(1, len(a.operands))], body, func(string) string { return "" })
}
