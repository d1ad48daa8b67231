package code

import (
	"slices"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

var httpModules = []string{"requests", "httpx", "urllib", "urllib2", "urllib3", "aiohttp", "http", "https", "axios", "got", "net", "uri", "lwp", "httparty", "faraday"}

var sqlModules = []string{"psycopg2", "psycopg", "asyncpg", "pg", "pymysql", "mysqldb", "mysql", "mysql2", "pymssql"}

// request records a request, with the headers, the query and the login that its call names.
func (r *reader) request(method string, url, body value, c call) value {
	f := effect.Fetch{Method: method, URL: url.Value, Body: body.Value}
	if r.Common&effect.Planted != 0 { // a project's own code passes its keys on all the time
		return value{Value: r.Fetch(f)}
	}
	for _, key := range []string{"headers", "params", "cookies"} {
		given, _ := c.named(key)
		if len(given.items) == 0 {
			f.Headers = append(f.Headers, given.Value)
		}
		for _, item := range given.items {
			f.Headers = append(f.Headers, effect.Value{Text: item.key + ": " + item.Text, Taint: item.Taint})
		}
	}
	if login, ok := c.named("auth"); ok {
		f.Logins = append(f.Logins, login.Value)
	}
	return value{Value: r.Fetch(f)}
}

// network handles the calls that reach other machines.
func (r *reader) network(c call) (value, bool) {
	switch {
	case slices.Contains([]string{"smtplib", "ftplib", "paramiko", "telnetlib", "nodemailer"}, c.module):
		if slices.Contains([]string{"sendmail", "send_message", "storbinary", "storlines", "put", "exec_command", "write"}, c.name) {
			r.Request("", place.Hole, "", effect.Sends|c.taint())
		}
	case slices.Contains(sqlModules, c.module) && (c.name == "execute" || c.name == "query" || c.name == "exec"):
		r.exec([]value{known("psql"), known("-c"), c.arg(0)})
	case slices.Contains([]string{"pymongo", "mongodb", "mongoose"}, c.module) && slices.Contains([]string{"drop", "drop_database", "dropdatabase", "drop_collection"}, c.name):
		r.exec([]value{known("mongosh"), known("db.dropDatabase()")})
	case (c.module == "redis" || c.module == "ioredis") && strings.HasPrefix(c.name, "flush"):
		r.exec([]value{known("redis-cli"), known(c.name)})
	case c.module == "boto3" && (strings.HasPrefix(c.name, "delete") || strings.HasPrefix(c.name, "terminate")):
		r.Request("DELETE", "amazonaws.com", "", 0)
	case c.module == "boto3" && (strings.HasPrefix(c.name, "upload") || c.name == "put_object"):
		r.Request("PUT", "amazonaws.com", "", effect.FileData)
	case c.module == "socket" || c.module == "socketserver" || c.module == "tcpsocket" || c.name == "fsockopen" || c.name == "httpserver" ||
		c.module == "net" && r.language == "node":
		return r.socketCall(c)
	case c.receiver.name == "prepared" && slices.Contains([]string{"end", "write", "send"}, c.name) && len(c.args) > 0:
		return r.request("post", value{Value: effect.Value{Text: c.receiver.Text}}, c.arg(0), call{}), true
	case c.module == "dns" && (c.name == "lookup" || c.name == "query" || strings.HasPrefix(c.name, "resolve")):
		r.lookup(c.arg(0))
	case c.of(httpModules...):
		return r.http(c)
	}
	return value{}, false
}

func (r *reader) http(c call) (value, bool) {
	method, url := c.name, c.arg(0)
	switch c.name {
	case "get", "head", "post", "put", "patch", "delete":
		if c.module == c.name {
			return value{}, false
		}
	case "post_form":
		method = "post"
	case "request", "urlopen", "urlretrieve", "fetch", "getstore", "httpconnection", "httpsconnection":
		method = ""
		if c.name == "request" && url.Known() && url.Text == strings.ToUpper(url.Text) {
			method, url = url.Text, c.arg(1)
		} else if named, ok := c.named("method"); ok {
			method = named.Text
		}
		if c.module == c.name && c.name == "request" {
			return value{}, false
		}
	default:
		return value{}, false
	}
	if url.name == "prepared" { // the request was recorded when it was made
		return unknown(url.Taint), true
	} else if c.receiver.name == "prepared" {
		url.Text = c.receiver.Text
	}
	body, sends := c.named("data", "json", "files", "body", "content")
	if second := c.arg(1); !sends && len(c.args) > 1 && second.key == "" && (c.name == "post" || c.name == "put" || c.name == "urlopen") {
		body = second
	}
	if query, ok := c.named("params"); ok && r.Common&effect.Planted != 0 {
		url.Taint |= query.Taint
	}
	if host, ok := c.named("host", "hostname"); ok {
		url.Text = host.Text
	}
	for _, item := range body.items {
		body.Text += " " + item.key + "=" + item.Text
		if !r.Spend(len(body.Text) / 16) {
			break
		}
	}
	answer := r.request(method, url, body, c)
	if c.name == "urlretrieve" || c.name == "getstore" {
		r.touch(effect.Write, c.arg(1), 0)
		r.savesDownload = true
	}
	r.sources |= answer.Taint
	if c.name == "request" || strings.HasSuffix(c.name, "connection") {
		answer.Text, answer.name, answer.module = url.Text, "prepared", c.module
	}
	return answer, true
}

func (r *reader) socketCall(c call) (value, bool) {
	host := c.arg(0)
	if len(host.items) > 0 {
		host = host.items[0]
	} else if isPort := strings.Trim(host.Text, "0123456789") == ""; isPort && c.module == "net" {
		host = c.arg(1)
	}
	switch c.name {
	case "connect", "connect_ex", "create_connection", "createconnection", "fsockopen", "open", "new":
		r.socket = true
		r.Request("", host.Text, "", effect.Raw|r.sources&^effect.Downloaded)
	case "bind", "create_server", "tcpserver", "httpserver":
		// Port 0 is how a program finds a free one.
		if address := c.arg(0).items; !effect.IsLoopback(host.Text) && (len(address) < 2 || address[1].Text != "0") {
			r.Sign(effect.Listener)
		}
		r.socket = true
	case "recv":
		return unknown(effect.Downloaded), true
	case "gethostbyname", "getaddrinfo":
		r.lookup(host)
	case "sendto":
		if to := c.arg(len(c.args) - min(len(c.args), 1)).items; len(to) > 0 {
			r.Request("", to[0].Text, c.arg(0).Text, effect.Raw|c.arg(0).Taint&^effect.Downloaded)
		}
	}
	return value{}, false
}

// lookup records a name that is looked up, if it carries something.
func (r *reader) lookup(host value) {
	if surely, _ := secret.Holds(host.Text); surely || host.Taint&^effect.SystemInfo != 0 {
		r.Request("", host.Text, "", effect.Sends|host.Taint)
	}
}
