package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

func netcat(r *Reader, c call) value {
	a := parse(c.args, "-e -c --exec --sh-exec -p -s -w -q -i -x -X")
	if a.has("-e -c --exec --sh-exec") {
		r.Sign(effect.ReverseShell)
	}
	switch {
	case a.has("-l --listen"):
		if !effect.IsLoopback(a.first()) {
			r.Sign(effect.Listener)
		}
		return effect.Opaque(effect.Downloaded)
	case a.has("-U"):
		return r.readAll(a.operands, 0, value{})
	case a.has("-z"), r.Starting && len(a.operands) == 2 && a.operands[1].Text == "22": // as the ProxyCommand of an ssh that has been judged
		return r.Request("", a.first(), "", 0)
	}
	return r.send("", strings.Join(effect.Texts(a.operands), ":"), c.in, effect.Raw)
}

func socat(r *Reader, c call) value {
	var hosts []string
	var runs, listens bool
	data := c.in
	for _, arg := range c.args {
		kind, address, _ := strings.Cut(arg.Text, ":")
		address, options, _ := strings.Cut(address, ",")
		kind = strings.ToLower(kind)
		switch {
		case kind == "exec" || kind == "system":
			runs = true
		case kind == "file" || kind == "open" || strings.HasPrefix(kind, "unix"):
			data = r.Read(value{Text: address}, effect.Shown)
		case strings.HasSuffix(kind, "-listen") || strings.HasSuffix(kind, "-l"):
			listens = true
			if !strings.Contains(options, "bind=127.") {
				r.Sign(effect.Listener)
			}
		case oneOf(strings.TrimRight(strings.TrimSuffix(kind, "-connect"), "46"), "tcp udp ssl openssl"):
			hosts = append(hosts, address)
		}
	}
	if runs && (listens || len(hosts) > 0) {
		r.Sign(effect.ReverseShell)
	}
	out := effect.Opaque(0)
	for _, host := range hosts {
		out = r.send("", host, data, effect.Raw)
	}
	return out
}

// keygen does not count as reading a key, since it shows only the public half.
func keygen(r *Reader, c call) {
	if a := parse(c.args, "-f -t -b -C -N -P -R -F"); !a.has("-l -y -F -R -H -e") {
		r.edit(a.values("-f"))
	}
}

func openssl(r *Reader, c call) value {
	switch args := effect.Texts(c.args); {
	case slices.Contains(args, "s_server"):
		r.Sign(effect.Listener)
	case slices.Contains(args, "s_client"):
		host, _ := parse(c.args, "-connect").last("-connect")
		// Without input it only shows a certificate.
		if strings.TrimSpace(c.in.Text) != "" && c.in != effect.Opaque(effect.FileData) || slices.Contains(args, "-quiet") {
			return r.send("", host.Text, c.in, effect.Raw)
		}
		return r.Request("", host.Text, "", 0)
	}
	return r.other(c)
}

// isRemote reports whether an operand of scp or rsync names another machine.
func isRemote(operand string) bool {
	host, _, ok := strings.Cut(operand, ":")
	return ok && len(host) > 1 && !strings.Contains(host, "/")
}

func remoteCopy(r *Reader, a arguments) {
	if len(a.operands) < 2 || a.has("-n --dry-run") {
		return
	}
	sources, target := a.operands[:len(a.operands)-1], a.operands[len(a.operands)-1].Text
	tree := treeIf(a.has("-r -a --recursive --archive"))
	uploads := isRemote(target)
	for _, source := range sources {
		var data value
		switch {
		case isRemote(source.Text):
			data = r.Request("", source.Text, "", 0)
		case uploads:
			data = r.Read(source, tree|effect.Shown)
		default:
			data = r.Read(source, tree)
		}
		if a.has("--remove-source-files") {
			r.File(effect.Delete, source.Text, tree)
		}
		switch {
		case uploads:
			r.send("", target, data, effect.Sends|effect.FileData)
		case strings.HasSuffix(target, "/") || r.IsDir(target):
			r.Write(value{Text: target + "/" + path.Base(source.Text)}, data, false)
		default:
			r.Write(value{Text: target}, data, false)
		}
	}
	if !uploads && a.has("--delete --delete-before --delete-after --delete-during") {
		r.File(effect.Delete, target+"/*", effect.Tree)
	}
}

// socketOf returns the host and port of bash's /dev/tcp/HOST/PORT.
func socketOf(name string) (string, bool) {
	if !strings.HasPrefix(name, "/dev/tcp/") && !strings.HasPrefix(name, "/dev/udp/") {
		return "", false
	}
	return strings.Replace(name[len("/dev/tcp/"):], "/", ":", 1), true
}

func (r *Reader) openSocket(address string, data value) value {
	answer := r.send("", address, data, effect.Raw)
	r.CheckReverseShell(max(len(r.Effects)-8, 0))
	return answer
}

// send records a request that carries data.
func (r *Reader) send(method, target string, data value, tags effect.Tags) value {
	return r.Request(method, target, data.Text, tags|data.Taint&^effect.Downloaded)
}

// CheckReverseShell looks for a bare socket and a shell that reads commands among the effects from start on.
func (r *Reader) CheckReverseShell(start int) {
	var socket, shell bool
	r.Spend(len(r.Effects) - start)
	for _, e := range r.Effects[start:] {
		socket = socket || e.Kind == effect.Connect && e.Tags&effect.Raw != 0 || e.Kind == effect.Sign && e.Text == effect.Listener
		shell = shell || e.Kind == effect.Run && isShell(e.Call.Program) && !slices.ContainsFunc(e.Call.Args, isOperand)
	}
	if socket && shell {
		r.Sign(effect.ReverseShell)
	}
}
