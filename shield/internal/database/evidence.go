package database

import (
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/place"
)

var (
	namesServer = lazy.Regexp(`postgres|postgis|pgsql|psycopg|['"]pg['"]|mysql|myxql|trilogy|maria|mssql|sqlserver|sqlsrv|adapters\.tds|\bserver=|` +
		`oracle|mongo|cockroach|clickhouse|redshift|snowflake|spanner|planetscale|singlestore|libsql://|d1-http|jdbc:[^s]`)
	addressVariable = lazy.Regexp(`(^|_)(DATABASE|DB|SQL|SQLITE|SQLALCHEMY|DATASOURCE|TURSO|FLYWAY|LIQUIBASE|TYPEORM|ORM)_(\w+_)?(URL|URI|DSN)$|DBSTRING$|^CONNECTIONSTRINGS__`)
	driverVariable  = lazy.Regexp(`(^|_)(DATABASE|DB|SQL|GOOSE|TYPEORM|ORM)_(CONNECTION|ENGINE|DIALECT|DRIVER|TYPE|CLIENT|ADAPTER|PROVIDER)$`)
	fileVariable    = lazy.Regexp(`(^|_)(DATABASE|DB|SQL|SQLITE)(_(DATABASE|NAME|PATH|FILE|FILENAME|FILE_NAME|STORAGE))?$`)
	sqliteURL       = lazy.Regexp(`^(?:jdbc:)?(?:sqlite3?(?:\+\w+)?|file):([^?]*)`)
	sqliteFile      = lazy.Regexp(`\.(db3?|sqlite3?)(\?.*)?$`)
	fileSetting     = lazy.Regexp(`(?i)\.(db3?|sqlite3?)\b|sqlite3?:|file:|["']NAME["']|\b(database|storage|filename|dbname)["']?\s*:|data ?source=`)
	computedPlace   = lazy.Regexp(`(?i)home(dir)?\(|expanduser|\bHOME\b|Dir\.home|SpecialFolder`)
)

func (q *inquiry) weighVariable(name, value string) {
	switch name = strings.ToUpper(name); {
	case value == "":
	case addressVariable().MatchString(name):
		q.weighAddress(value)
	case driverVariable().MatchString(name):
		q.sqlite, q.doubt = true, q.doubt || !strings.Contains(strings.ToLower(value), "sqlite")
	case fileVariable().MatchString(name):
		q.weighFile(value)
	}
}

// weighAddress weighs what surely names a database. All but a SQLite file is a doubt.
func (q *inquiry) weighAddress(address string) {
	if key, rest, ok := strings.Cut(address, "="); ok && among(strings.ToLower(strings.ReplaceAll(key, " ", "")), "datasource filename") {
		address, _, _ = strings.Cut(rest, ";")
	}
	if address != ":memory:" && !sqliteURL().MatchString(address) && (!sqliteFile().MatchString(address) || strings.Contains(address, ":")) {
		q.doubt = true
		return
	}
	q.sqlite = true
	q.weighFile(address)
}

// weighArgument weighs an argument that is no known option, as the driver and the address of goose are.
func (q *inquiry) weighArgument(arg string) {
	if name, value, ok := strings.Cut(arg, "="); ok && name == strings.ToUpper(name) {
		q.weighVariable(name, value) // as rake takes them
		return
	}
	q.sqlite = q.sqlite || among(arg, "sqlite sqlite3")
	q.doubt = q.doubt || namesServer().MatchString(strings.ToLower(arg)) || strings.Contains(arg, place.Hole)
	if q.tool == &byURL && q.sqlite || sqliteFile().MatchString(arg) {
		q.weighFile(arg)
	}
}

// weighText weighs a line of settings.
func (q *inquiry) weighText(line string) {
	lower := strings.ReplaceAll(strings.ToLower(line), "django.contrib.postgres", "")
	q.sqlite = q.sqlite || strings.Contains(lower, "sqlite")
	q.doubt = q.doubt || namesServer().MatchString(lower)
	if !fileSetting().MatchString(line) {
		return
	}
	q.doubt = q.doubt || computedPlace().MatchString(line)
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("\"'` \t=;,()<>", r) }) {
		// These only join a folder and a name, or close an element of XML.
		if word != "/" && !strings.Contains(line, "<"+word+">") && !strings.HasSuffix(word, ":///") {
			q.weighFile(word)
		}
	}
}

// weighFile raises a doubt if a name, or the name in a SQLite URL, leads where history does not reach.
func (q *inquiry) weighFile(name string) {
	if found := sqliteURL().FindStringSubmatch(name); found != nil {
		name = strings.TrimPrefix(found[1], "//")
		if q.slashRelative && !strings.HasPrefix(found[0], "file:") {
			name = strings.TrimPrefix(name, "/")
		}
	}
	if strings.HasPrefix(name, "$") || strings.HasPrefix(name, "~") {
		q.doubt = true
	}
	dirs := []string{q.dir, q.dir + "/" + q.bases}
	if q.tool == &ecto { // its settings name files from their own folder
		dirs = dirs[1:]
	}
	for _, dir := range dirs {
		zone := q.locate(name, dir).Zone
		q.doubt = q.doubt || zone != place.Workspace && zone != place.Scratch
	}
}
