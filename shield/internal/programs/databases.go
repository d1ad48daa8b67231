package programs

import (
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/database"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
)

// noteDatabase gives the current call what the rules about databases need beside its arguments.
func (r *Reader) noteDatabase(word value, c call) {
	if r.Common&effect.Planted != 0 {
		return
	}
	r.Call.Local = database.Inquiry(r.Scope, word.Text)
	if argv := launched(c); len(argv) > 0 && database.IsTool(toolName(argv[0].Text)) {
		r.alsoRuns(value{}, call{toolName(argv[0].Text), argv[1:], c.in})
	}
	if oneOf(c.name, "psql mysql mariadb sqlcmd cockroach cqlsh clickhouse-client mongo mongosh turso wrangler prisma") {
		r.Call.Input += r.statements(c)
	}
}

var sqlComment = lazy.Regexp(`(?m)^\s*--.*`)

// statements returns the text of the project's files that a database's client is given to run.
func (r *Reader) statements(c call) (text string) {
	var files []*place.Path
	for i, arg := range c.args {
		if i > 0 && oneOf(c.args[i-1].Text, "-o --output") {
			continue
		}
		name := arg.Text[strings.LastIndexAny(arg.Text, "= ")+1:]
		if strings.HasSuffix(name, ".sql") || strings.HasSuffix(name, ".cql") || strings.HasPrefix(c.name, "mongo") && strings.HasSuffix(name, ".js") {
			files = append(files, r.Locate(name, false))
		}
	}
	// What arrives on its input is the file that was read last.
	const lookBack = 8
	for i := len(r.Effects) - 1; i >= max(len(r.Effects)-lookBack, 0) && c.in.Taint&effect.FileData != 0; i-- {
		if r.Effects[i].Kind == effect.Read {
			files = append(files, r.Effects[i].Path)
			break
		}
	}
	for _, file := range files {
		if written, ok := r.files[file.Abs]; ok && r.Spend(len(written.Text)) {
			text += "\n" + written.Text
		} else if stored, err := r.ProjectFile(file); err == nil {
			text += "\n" + stored
		}
	}
	if text == "" {
		return ""
	}
	return sqlComment().ReplaceAllString(text, "")
}

// databaseServer records the server that a database's client is pointed at, other than by a URL.
func databaseServer(r *Reader, c call) {
	var hosts []value
	switch c.name {
	case "psql", "pg_dump", "pg_dumpall", "pg_restore", "pg_isready", "createdb", "dropdb":
		if v := r.Lookup("PGHOST"); v.IsSet {
			hosts = append(hosts, v.Value)
		}
		for setting := range strings.FieldsSeq(join(c.args).Text) {
			if host, ok := strings.CutPrefix(setting, "host="); ok {
				hosts = append(hosts, value{Text: host})
			}
		}
	case "mysql", "mariadb", "mysqldump", "mysqladmin", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport",
		"redis-cli", "valkey-cli", "clickhouse-client":
	default:
		return
	}
	for _, list := range append(hosts, parse(c.args, "-h --host -u -U -d -c -e").values("-h --host")...) {
		for host := range strings.SplitSeq(list.Text, ",") {
			if host != "" && host[0] != '/' { // or it is a socket's directory
				r.Request("", host, "", 0)
			}
		}
	}
}

// scriptAsProgram shows rules a tool that starts through its interpreter, as artisan and manage.py do, under its own name.
func (r *Reader) scriptAsProgram(c call, a arguments) {
	script, name := a.operands[0], toolName(a.first())
	if c.name == "ruby" && oneOf(name, "bundle spring") {
		r.Run(a.operands, c.in, r.Call)
	} else if database.IsTool(name) || strings.Contains(script.Text, "bin/") || strings.Contains(script.Text, "node_modules/") {
		r.alsoRuns(script, call{name, a.after(1), c.in})
	}
}

// alsoRuns records a program that runs within the current one.
func (r *Reader) alsoRuns(word value, c call) {
	if !r.Enter() {
		return
	}
	defer r.Leave()
	defer r.begin(c.name, c.args, r.Call)()
	r.Call.Input = c.in.Text
	r.noteDatabase(word, c)
}

// launched returns the tool that a language's launcher is told to run, and its arguments.
func launched(c call) []value {
	switch c.name {
	case "ts-node", "ts-node-esm", "tsx", "symfony":
		return parseLeading(c.args, "-r --require -P --project").operands
	case "java":
		if at := slices.Index(effect.Texts(c.args), "-jar"); at >= 0 {
			return c.args[at+1:]
		}
	case "go", "deno", "composer":
		if a := parseLeading(c.args, ""); oneOf(a.first(), "run tool exec") {
			return parseLeading(a.after(1), "-tags").operands
		}
	}
	return nil
}

// toolName returns the program that a script, a module or an archive stands for.
func toolName(path string) string {
	const folder = "node_modules/"
	if at := strings.LastIndex(path, folder); at >= 0 && !strings.Contains(path, "/.bin/") {
		names := strings.Split(path[at+len(folder):], "/")
		if strings.HasPrefix(names[0], "@") && len(names) > 1 {
			return programOf(names[0] + "/" + names[1])
		}
		return programOf(names[0])
	}
	name, _, _ := strings.Cut(effect.ProgramName(strings.TrimPrefix(path, "npm:")), "@")
	return strings.TrimSuffix(name, ".jar")
}
