package code

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

func (r *reader) variable(word string) value {
	name := strings.ToLower(word)
	if r.from != "" && word != "import" {
		r.vars[word] = r.field(value{module: r.from}, name)
	}
	if v, ok := r.vars[word]; ok && r.helpers[name] == nil && r.Spend(len(v.Text)/8+len(v.items)) {
		return v
	}
	v := value{Value: effect.Opaque(0), module: name, name: name}
	switch {
	case word[0] >= '0' && word[0] <= '9':
		v = known(word)
	case word == "ENV" || word == "$ENV":
		v.Taint = effect.Environ
	case word == "__file__" || word == "__filename":
		v.Text = "./_" + place.Hole
		if r.isFile {
			v.Text = r.Origin.File
		}
	case word == "$_GET" || word == "$_POST" || word == "$_REQUEST":
		v.Taint = effect.Downloaded
	case word == "__dirname":
		v.Text = "."
		if r.isFile {
			v.Text = path.Dir(r.Origin.File)
		}
	case word == "fork":
		r.forks = true
	case strings.Contains(name, "socket"):
		r.socket = r.socket || r.language != "python"
	}
	return v
}

func (r *reader) field(of value, name string) value {
	v := value{Value: effect.Opaque(of.Taint), module: of.module, name: name}
	switch {
	case name == "environ" || name == "env" && of.module == "process":
		v.Taint |= effect.Environ
	case of.name == "env" && of.module == "process":
		return r.getenv(strings.ToUpper(name))
	case name == "stdin":
		v.Taint |= r.in.Taint
	case name == "parent":
		v.Text = of.Text + "/.."
	}
	return v
}

func (r *reader) getenv(name string) value {
	switch {
	case name == "HOME":
		return known(r.World.Home)
	case secret.IsName(name) && r.Common&effect.Planted == 0 && !r.isFile: // a project's own code passes its keys on all the time
		return value{Value: r.UseSecret(name)}
	}
	return unknown(0)
}

func (r *reader) index(of value, args []value) value {
	if len(args) == 0 {
		return of
	}
	n, err := strconv.Atoi(args[0].Text)
	switch {
	case of.Taint&effect.Environ != 0 && args[0].Known():
		return r.getenv(args[0].Text)
	case of.Known() && len(args) == 1 && args[0].Text == "1" && args[0].name == "-": // [::-1]
		return known(fold.Reverse(of.Text))
	case of.name == "argv" && r.isFile && r.language == "node": // the interpreter and the script come first
		if err == nil && n > 1 && n-1 <= len(r.params) {
			return value{Value: r.params[n-2]}
		}
	case of.name == "argv" && err == nil && n > 0 && n <= len(r.params):
		return value{Value: r.params[n-1]}
	case err == nil && n >= 0 && n < len(of.items):
		return of.items[n]
	}
	return unknown(of.Taint)
}

// interpolate fills in {name}, ${name}, #{name} and $name.
func (r *reader) interpolate(s string) value {
	var out strings.Builder
	var taint effect.Tags
	sigils := r.language == "perl" || r.language == "php"
	for s != "" {
		at := strings.IndexByte(s, '{')
		if sigils {
			at = strings.IndexByte(s, '$')
		}
		if at < 0 {
			break
		}
		before, size := strings.TrimRight(s[:at], "$#"), wordLength(s[at:])
		name := s[at : at+size]
		if !sigils {
			size = min(lengthBefore(s[at:], "}")+1, len(s)-at)
			name = strings.Trim(s[at:at+size], "{}")
		}
		v, ok := r.vars[name]
		if !ok {
			v = unknown(r.vars[name[:wordLength(name)]].Taint)
		}
		if !r.Spend(len(v.Text)) {
			return unknown(0)
		}
		out.WriteString(before + v.Text)
		taint, s = taint|v.Taint, s[at+size:]
	}
	return value{Value: effect.Value{Text: out.String() + s, Taint: taint}}
}

// pure returns the result of a call that only computes a string.
func (r *reader) pure(c call) (value, bool) {
	first := c.arg(0)
	result := value{Value: effect.Value{Text: first.Text, Taint: c.taint()}}
	switch c.name {
	case "require", "__import__", "import_module":
		module, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(first.Text), "node:"), "/")
		return value{Value: effect.Opaque(0), module: module}, true
	case "promisify":
		return first, true
	case "getattr":
		return r.field(first, strings.ToLower(c.arg(1).Text)), true
	case "getenv":
		return r.getenv(first.Text), true
	case "get", "fetch":
		return r.getenv(first.Text), c.receiver.Taint&effect.Environ != 0
	case "expanduser", "expandvars", "abspath", "realpath", "normpath", "expand_path", "str", "bytes", "compile", "resolve", "absolute",
		"encode", "decode", "strip", "tostring", "split":
		switch {
		case c.name == "resolve" && len(c.args) > 1:
			result.Text = joinPath(c)
			return result, true
		case c.module == "codecs":
			return unknown(effect.Decoded), true
		case c.receiver.Text != place.Hole && c.receiver.Text != "":
			result = c.receiver
		}
		if c.name == "split" && result.Known() && r.Spend(len(result.Text)) {
			for word := range strings.FieldsSeq(result.Text) {
				result.items = append(result.items, known(word))
			}
		}
	case "path", "purepath", "joinpath":
		result.Text, result.module = joinPath(c), "pathlib"
	case "join":
		result.Text = r.join(c)
	case "format":
		result.Text = strings.ReplaceAll(strings.Replace(c.receiver.Text, "{}", first.Text, 1), "{}", place.Hole)
	case "dirname":
		result.Text = path.Dir(first.Text)
		if strings.HasPrefix(first.Text, place.Hole) {
			result.Text = place.Hole
		}
	case "home", "homedir":
		result.Text, result.module = r.World.Home, c.module
	case "getcwd", "cwd":
		result.Text, result.module = r.Dir, c.module
	case "mkdtemp", "mkdtempsync", "mktemp", "mktmpdir", "temporarydirectory":
		result.Text = r.World.Temp + "/tmp" + place.Hole
	case "gettempdir", "tmpdir":
		result.Text = r.World.Temp
	case "chr":
		n, err := strconv.ParseInt(first.Text, 0, 32)
		if err != nil {
			return unknown(effect.Decoded), true
		}
		result.Text = string(rune(n))
	case "b64decode", "urlsafe_b64decode", "decodebytes", "atob", "base64_decode", "decode_base64", "decode64":
		return decoded(first, fold.Base64), true
	case "fromhex", "unhexlify", "hex2bin":
		return decoded(first, fold.Hex), true
	case "from":
		if c.arg(1).Text == "hex" {
			return decoded(first, fold.Hex), true
		}
		return decoded(first, fold.Base64), c.arg(1).Text == "base64"
	case "decompress", "gzinflate":
		return unknown(result.Taint | effect.Decoded), true
	default:
		return value{}, false
	}
	return result, true
}

func decoded(v value, decode func(string) (string, bool)) value {
	if text, ok := decode(v.Text); ok {
		return value{Value: effect.Value{Text: text, Taint: v.Taint}}
	}
	return unknown(v.Taint | effect.Decoded)
}

func (r *reader) join(c call) string {
	items := c.arg(0).items
	if !c.receiver.Known() {
		return joinPath(c)
	} else if len(items) == 0 || !r.Spend(len(items)*len(c.receiver.Text)) {
		return place.Hole
	}
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.Text
	}
	return strings.Join(parts, c.receiver.Text)
}

func joinPath(c call) string {
	parts := c.args
	if c.name == "joinpath" {
		parts = slices.Insert(slices.Clone(parts), 0, c.receiver)
	}
	var names []string
	for _, part := range parts {
		if strings.HasPrefix(part.Text, "/") {
			names = nil
		}
		names = append(names, part.Text)
	}
	if len(names) == 0 {
		return "."
	}
	return strings.Join(names, "/")
}
