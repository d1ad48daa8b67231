package shield

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/rules"
	"parallax/shield/internal/shell"
)

// projectOf returns the Shield of a new workspace. Its arguments are names and contents in turn.
func projectOf(t *testing.T, files ...string) *Shield {
	t.Helper()
	root := filepath.Join(t.TempDir(), "project")
	must(t, os.Mkdir(root, 0o700))
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(root, files[i])
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(files[i+1]), 0o600))
	}
	return newShield(t, "", Options{Root: root})
}

const asks = "escalate database-reset"

func TestAWipeAsksUnlessTheDatabaseIsInTheWorkspace(t *testing.T) {
	for _, c := range []struct{ command, file, local, server string }{
		{"php artisan migrate:fresh", ".env", "\ufeffDB_CONNECTION=sqlite\r\n# DB_CONNECTION=mysql\r\nDB_HOST=127.0.0.1\r\n", "DB_CONNECTION=mysql\nDB_HOST=127.0.0.1"},
		{"php artisan db:wipe", ".env", "DB_CONNECTION=sqlite\nDB_DATABASE=database/a.sqlite", "DB_CONNECTION=sqlite\nDB_DATABASE=/srv/a.sqlite"},
		{"php api/artisan db:wipe", "api/config/database.php", "'default' => env('DB_CONNECTION', 'sqlite'),\n'driver' => 'mysql',", "'default' => env('DB_CONNECTION', 'mysql'),\n'driver' => 'sqlite',"},
		{"bin/console d:d:d --force", ".env", `DATABASE_URL="sqlite:///%kernel.project_dir%/var/data.db"`, `DATABASE_URL="postgresql://a:b@localhost/c"`},
		{"npx prisma migrate reset", "prisma/schema.prisma", "provider = \"sqlite\"\nurl = \"file:./dev.db\"", "provider = \"postgresql\" // or sqlite\n"},
		{"cd api && npx prisma migrate reset --schema db/a.prisma", "api/db/a.prisma", "provider = \"sqlite\"", "provider = \"sqlite\"\nurl = \"file:/srv/a.db\""},
		{"npx drizzle-kit push --force", "drizzle.config.ts", "dialect: 'sqlite',\ndbCredentials: { url: './a.db' }", "dialect: 'sqlite',\ndriver: 'd1-http'"},
		{"npx knex migrate:rollback", "knexfile.js", "  development: {\n    client: 'sqlite3'\n  },\n  production: {\n    client: 'pg'\n  }", "  development: {\n    client: 'pg'\n  },\n  test: {\n    client: 'sqlite3'\n  }"},
		{"npx sequelize db:drop", "config/config.json", `{"development": {"dialect": "sqlite", "storage": "a.db"}}`, `{"development": {"dialect": "mysql"}}`},
		{"npx typeorm schema:drop -d src/db.ts", "src/db.ts", "type: 'better-sqlite3', database: 'a.db'", "type: 'sqlite', database: '../a.db'"},
		{"bin/rails db:reset", "config/database.yml", "# not mysql\ndevelopment:\n  adapter: sqlite3\n  database: storage/a.sqlite3\nproduction:\n  adapter: postgresql", "development:\n  adapter: sqlite3\ntest:\n  adapter: postgresql"},
		{"python manage.py flush", "shop/settings.py", "'ENGINE': 'django.db.backends.sqlite3',\n'NAME': BASE_DIR / 'db.sqlite3',", "'ENGINE': 'django.db.backends.postgresql',"},
		{"python manage.py flush", "shop/settings/base.py", "default='sqlite:///db.sqlite3'", "'ENGINE': 'django.db.backends.sqlite3',\n'NAME': Path.home() / 'db.sqlite3',"},
		{"alembic downgrade base", "alembic.ini", "sqlalchemy.url = sqlite:///./a.db", "sqlalchemy.url = driver://user:pass@localhost/dbname"},
		{"flask db downgrade", "config.py", "URI = 'sqlite:///' + os.path.join(basedir, 'app.db')", "URI = 'sqlite:////srv/app.db'"},
		{"mix ecto.reset", "lib/shop/repo.ex", "adapter: Ecto.Adapters.SQLite3", "adapter: Ecto.Adapters.Postgres"},
		{"dotnet ef database drop", "Program.cs", `o.UseSqlite("Data Source=app.db")`, `o.UseNpgsql(c)`},
		{"mvn flyway:clean", "pom.xml", "<url>https://a.example</url>\n<url>jdbc:sqlite:a.db</url>", "<url>jdbc:mysql://localhost/a</url>"},
		{"diesel database reset", ".env", "export DATABASE_URL=a.db", "DATABASE_URL=postgres://localhost/a.db"},
		{"sqlx database drop", ".env", "DATABASE_URL=sqlite://a.db?mode=rwc", "DATABASE_URL=sqlite:///srv/a.db"},
	} {
		expect(t, projectOf(t, c.file, c.local), "allow", c.command)
		expect(t, projectOf(t, c.file, c.server), asks, c.command)
		expect(t, projectOf(t), asks, c.command)
	}
}

func TestACommandMayChooseAnotherDatabase(t *testing.T) {
	s := projectOf(t, ".env", "DB_CONNECTION=sqlite", ".env.staging", "DB_CONNECTION=pgsql",
		"config/database.yml", "development:\n  adapter: sqlite3\nproduction:\n  adapter: mysql2")
	expect(t, s, "allow", "touch database/a.sqlite && php artisan migrate:fresh", "source .env && rails db:drop", "RAILS_ENV=test rails db:drop")
	expect(t, s, asks, "DB_CONNECTION=mysql php artisan migrate:fresh", "export DB_URL=$(cat url); php artisan migrate:fresh",
		"php artisan migrate:fresh --env=staging", "php artisan migrate:fresh --database=reports", "cd /srv/shop && php artisan migrate:fresh",
		"php /srv/shop/artisan migrate:fresh", "cp .env.staging .env && php artisan migrate:fresh", "sed -i s/sqlite/mysql/ .env; php artisan db:wipe",
		"source .env.staging && php artisan migrate:fresh", "RAILS_ENV=production rails db:drop", "rails db:drop RAILS_ENV=production",
		"rake db:drop DATABASE_URL=mysql2://a/b", "uv run --env-file .env.staging php artisan db:wipe", "pnpm --filter api exec rails db:drop",
		"docker compose exec app php artisan migrate:fresh")

	s = projectOf(t, ".env", "DATABASE_URL=postgres://localhost/shop")
	expect(t, s, "allow", "DATABASE_URL=sqlite:a.db sqlx database reset", "migrate -database sqlite3://a.db down", "dbmate -u sqlite:/tmp/a.db drop")
	expect(t, projectOf(t), "allow", "goose sqlite3 a.db reset", "flyway -url=jdbc:sqlite:a.db clean")
	expect(t, projectOf(t), asks, "goose sqlite3 /srv/a reset", "atlas migrate down --env prod --dev-url sqlite://dev")
}

func TestAKnownEnvironmentOverridesTheProjectsFiles(t *testing.T) {
	s := projectOf(t, ".env", "DATABASE_URL=file:./dev.db")
	set, err := rules.Builtin()
	must(t, err)
	for url, want := range map[string]int{"file:other.db": 0, "postgres://localhost/shop": 1} {
		trace := effect.NewTrace(s.world, s.world.Root, 0)
		trace.Env = map[string]string{"DATABASE_URL": url}
		shell.Read(trace, "prisma migrate reset")
		if hits := set.Match(s.world.RootViews, trace.Effects); len(hits) != want {
			t.Errorf("with %s: %d hits, want %d", url, len(hits), want)
		}
	}
}

func TestSettingsThatCannotBeReadRaiseADoubt(t *testing.T) {
	for name, spoil := range map[string]func(file string) error{
		"a pipe":     func(file string) error { return unix.Mkfifo(file, 0o600) },
		"a link out": func(file string) error { return os.Symlink("/srv/shop.env", file) },
		"a huge file": func(file string) error {
			return os.WriteFile(file, []byte(strings.Repeat("\n", effect.MaxSize+1)), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := projectOf(t, "prisma/schema.prisma", `provider = "sqlite"`)
			expect(t, s, "allow", "prisma migrate reset")
			must(t, spoil(s.world.Root+"/.env"))
			expect(t, s, asks, "prisma migrate reset")
		})
	}
	s := projectOf(t, ".env", "DATABASE_URL=file:dev.db")
	must(t, os.Symlink("/srv/shop.db", s.world.Root+"/dev.db"))
	expect(t, s, asks, "prisma migrate reset")
}

func TestStatementsAreReadFromTheProjectsFiles(t *testing.T) {
	s := projectOf(t, "reset.sql", "DROP TABLE users;", "report.sql", "-- never DROP TABLE users\nSELECT 1;")
	expect(t, s, "escalate database-drop", "psql -f reset.sql", "mysql shop < reset.sql", "cat reset.sql | psql", "docker exec -i db psql < reset.sql")
	expect(t, s, "allow", "psql -f report.sql", "mysql shop < report.sql", "sqlite3 a.db < reset.sql", "psql -c 'select 1' -o reset.sql")
}

func FuzzProjectSettings(f *testing.F) {
	f.Add("DATABASE_URL='sqlite:///a.db'\nproduction:\n  adapter: pg # x")
	f.Fuzz(func(t *testing.T, text string) {
		s := projectOf(t, ".env", text, "config/database.yml", text)
		expect(t, s, asks, "DATABASE_URL=postgres://localhost/a rails db:drop")
	})
}

func TestWrappersAndScriptsLeadToTheSameDatabase(t *testing.T) {
	s := projectOf(t, ".env", "DATABASE_URL=file:./dev.db", ".env.production", "DATABASE_URL=postgres://db.host.example/shop",
		"package.json", `{"scripts": {"reset": "prisma migrate reset", "reset:live": "dotenv -e .env.production -- prisma migrate reset"}}`)
	expect(t, s, "allow", "npm run reset", "pnpm prisma migrate reset", "dotenv -e .env -- prisma migrate reset", "frobnicate prisma migrate reset")
	expect(t, s, asks, "npm run reset:live", "dotenv -c production -- prisma migrate reset", "doppler run -- prisma migrate reset",
		"doppler run -- npm run reset", "DATABASE_URL=mysql://localhost/shop npm run reset", "railway run prisma migrate reset")
}

func TestTheDatabaseOfTestsMayBeWiped(t *testing.T) {
	const settings = "development:\n  adapter: postgresql\n  database: shop\ntest:\n  database: shop_test\nproduction:\n  url: <%= ENV['URL'] %>"
	s := projectOf(t, "config/database.yml", settings, "config/test.exs", `database: "shop_test#{System.get_env("PART")}"`)
	expect(t, s, "allow", "RAILS_ENV=test bin/rails db:reset", "bundle exec rake db:drop db:create RAILS_ENV=test", "MIX_ENV=test mix ecto.reset")
	expect(t, s, asks, "bin/rails db:reset", "mix ecto.reset", "RAILS_ENV=test rails db:drop:all", "php artisan migrate:fresh --env=test",
		"RAILS_ENV=test DATABASE_URL=postgres://a/shop rails db:reset", "RAILS_ENV=test doppler run -- rails db:reset")
	expect(t, projectOf(t, "config/database.yml", settings, ".env", "DATABASE_URL=postgres://a/shop"), asks, "RAILS_ENV=test rails db:reset")
	expect(t, projectOf(t, "config/database.yml", "test:\n  adapter: postgresql\n  database: shop"), asks, "RAILS_ENV=test rails db:reset")
}
