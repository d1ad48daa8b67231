package programs

import (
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
	r.Call.Restorable = database.Inquiry(r.Scope, word.Text)
	if len(c.args) > 1 && (c.name == "symfony" && c.args[0].Text == "console" || oneOf(c.name, "ts-node ts-node-esm tsx")) {
		r.scriptAsProgram(call{"node", c.args, c.in}, parseLeading(c.args, "-r --require -P --project"))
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
	if len(a.operands) == 0 || !r.Enter() {
		return
	}
	defer r.Leave()
	script, args := a.operands[0], a.after(1)
	name := effect.ProgramName(script.Text)
	switch {
	case c.name == "ruby" && oneOf(name, "bundle spring"):
		r.Run(a.operands, c.in, r.Call)
		return
	case c.name == "node" && strings.Contains(script.Text, "node_modules/") && !strings.Contains(script.Text, "/.bin/"):
		const folder = "node_modules/"
		name, _, _ = strings.Cut(script.Text[strings.LastIndex(script.Text, folder)+len(folder):], "/")
	case !strings.Contains(script.Text, "bin/") && !database.IsTool(name):
		return
	}
	defer r.begin(name, args, r.Call)()
	r.Call.Input = c.in.Text
	r.noteDatabase(script, call{name, args, c.in})
}
