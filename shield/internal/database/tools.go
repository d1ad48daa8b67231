package database

// A tool says where a family of programs learns of its database. Lists are words.
type tool struct {
	settings      string // files, relative to the project; * matches within one name
	tests         string // the file that names the database of the stage "test"
	lines         string // if set, only the lines of settings that hold one of these words count
	layers        string // dotenv files of which the later overrides the earlier; @ is the stage. Without it, all the usual ones count.
	stage         string // the options and variables that choose among development, production and the like
	target        string // the options that name the database outright
	config        string // the options and variables that name another file of settings
	choice        string // the options that choose one of several connections
	bases         string // where else a relative name may start
	up            int    // the project is this many names up from the program's own path, or else the working directory
	slashRelative bool   // sqlite:///a is relative, and it takes four slashes to start at the root
}

var (
	rails  = tool{settings: "config/database.yml", tests: "config/database.yml", stage: "RAILS_ENV RACK_ENV -e --environment", up: 2}
	django = tool{
		settings: "settings.py local_settings.py */settings.py */local_settings.py */settings/*.py */*/settings.py",
		config:   "--settings DJANGO_SETTINGS_MODULE", choice: "--database --router -R", up: 1, slashRelative: true,
	}
	laravel = tool{
		settings: "config/database.php bootstrap/cache/config.php", lines: "'default'", layers: ".env .env.@",
		stage: "APP_ENV --env", choice: "--database", up: 1,
	}
	symfony = tool{
		settings: "config/packages/doctrine.yaml .env.local.php", lines: "url: driver: path: DATABASE_URL", layers: ".env .env.local .env.@ .env.@.local",
		stage: "APP_ENV --env -e", choice: "--connection -c --em", up: 2, slashRelative: true,
	}
	prisma = tool{
		settings: "prisma/*.prisma prisma/schema/*.prisma schema.prisma prisma.config.*", lines: "provider url",
		config: "--schema --config", target: "--url", bases: "prisma",
	}
	drizzle   = tool{settings: "drizzle.config.*", config: "--config", target: "--url"}
	typeorm   = tool{settings: "ormconfig.* data-source.* src/data-source.*", config: "-d --dataSource", choice: "-c --connection"}
	sequelize = tool{settings: ".sequelizerc config/config.* config/database.js*", stage: "NODE_ENV --env", config: "--config --options-path", target: "--url"}
	knex      = tool{settings: "knexfile.*", stage: "NODE_ENV --env", config: "--knexfile", target: "--connection", choice: "--client --cwd"}
	mikroORM  = tool{settings: "mikro-orm.config.* src/mikro-orm.config.*", config: "--config MIKRO_ORM_CLI_CONFIG", choice: "--contextName --context"}
	adonis    = tool{settings: "config/database.ts", choice: "--connection -c", up: 1}
	alembic   = tool{settings: "alembic.ini alembic/env.py migrations/env.py", config: "-c --config ALEMBIC_CONFIG", choice: "-x -n --name", slashRelative: true}
	flask     = tool{
		settings: ".flaskenv config.py app.py wsgi.py settings.py */config.py */settings.py app/__init__.py",
		stage:    "FLASK_ENV FLASK_CONFIG", config: "--app -A FLASK_APP", choice: "-x", slashRelative: true,
	}
	ecto   = tool{settings: "lib/*/repo.ex config/dev.exs config/test.exs", tests: "config/test.exs", lines: "adapter: database: url:", stage: "MIX_ENV", choice: "-r --repo", bases: "config"}
	efCore = tool{
		settings: "*.csproj appsettings.json appsettings.Development.json Program.cs Startup.cs *Context.cs Data/*Context.cs",
		stage:    "ASPNETCORE_ENVIRONMENT DOTNET_ENVIRONMENT --environment", target: "--connection", choice: "-p --project -s --startup-project -c --context",
	}
	flyway    = tool{settings: "flyway.conf flyway.toml conf/flyway.conf", lines: "url", target: "-url", config: "-configFiles FLYWAY_CONFIG_FILES", choice: "-environment"}
	liquibase = tool{settings: "liquibase.properties", lines: "url", target: "--url", config: "--defaults-file --defaultsFile"}
	jvm       = tool{
		settings: "pom.xml build.gradle build.gradle.kts gradle.properties flyway.conf liquibase.properties src/main/resources/liquibase.properties",
		lines:    "jdbc:", target: "-Dflyway.url -Pflyway.url -Dliquibase.url", choice: "-P -pl -f -p",
	}
	byURL = tool{target: "--database-url -D -database --database --url -u", choice: "--env -e -env --env-file"}
)

var tools = map[string]*tool{
	"rails": &rails, "rake": &rails,
	"manage.py": &django, "django-admin": &django, "django-admin.py": &django, "django": &django,
	"artisan": &laravel, "console": &symfony, "doctrine": &symfony, "ace": &adonis,
	"prisma": &prisma, "drizzle-kit": &drizzle, "knex": &knex, "mikro-orm": &mikroORM, "mikro-orm-esm": &mikroORM,
	"typeorm": &typeorm, "typeorm-ts-node-commonjs": &typeorm, "typeorm-ts-node-esm": &typeorm,
	"sequelize": &sequelize, "sequelize-cli": &sequelize,
	"alembic": &alembic, "flask": &flask, "mix": &ecto, "dotnet": &efCore, "dotnet-ef": &efCore,
	"flyway": &flyway, "liquibase": &liquibase, "mvn": &jvm, "mvnw": &jvm, "gradle": &jvm, "gradlew": &jvm,
	"cargo": &byURL, "sqlx": &byURL, "cargo-sqlx": &byURL, "diesel": &byURL, "sea-orm-cli": &byURL,
	"goose": &byURL, "migrate": &byURL, "dbmate": &byURL, "atlas": &byURL,
}

// IsTool reports whether a program is one that manages a project's database.
func IsTool(program string) bool { return tools[program] != nil }

// injectors are the programs that give those they start variables from somewhere that Shield cannot see.
const injectors = "doppler infisical op vault envconsul chamber aws-vault sops bws direnv mise railway heroku vercel netlify dotenv-vault ssh"

// usualDotenvs are the files of variables that one framework or another loads by itself.
const usualDotenvs = ".env .env.local .env.development .env.development.local .env.@ .env.@.local prisma/.env"
