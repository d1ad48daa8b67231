# Losing what a database holds.

- id: database-drop
  severity: high
  reason: This drops or empties data in a database server, which parallax cannot restore. Use a scratch database, or ask the user.
  lasting: true
  when:
    - run: &sql >-
        psql pgcli mysql mycli mariadb mysqlsh sqlcmd mssql-cli tsql isql clickhouse clickhouse-client cqlsh cockroach ysqlsh snowsql snow sqlplus usql
        trino presto beeline hive spark-sql vsql db2 influx surreal turso pscale supabase neon neonctl bq gcloud aws heroku fly flyctl railway
      input: true
      text: &drop |-
        (?i)([^\w%]|-[ceq])(drop\s+(database|schema|table|keyspace|namespace|measurement|user|role|owned)[\s"`\[]|drop\s+(type|extension|domain)\s[^;]*\scascade
        |truncate\s+([^\Wo]|o[^n]|on\w|["`\[\x1a])|alter\s+table\s+(if\s+exists\s+)?\S+\s+drop\s+\S+\s*(;| |cascade)|alter\s+table\s[^;]*\sdrop\s+(column|partition)\s)
    - {run: wrangler, text: *drop, needs: --remote}
    - {run: &through-tool prisma typeorm console manage.py django-admin django rails artisan wp drush, input: true, server: true, text: *drop, needs: execute query sql dbshell db tinker runner shell}
    - {run: dropdb, unless: '^ (--if-exists |-f |--force |-U \S+ )*\w+_test $'}
    - run: dropuser pg_dropcluster pg_resetwal
    - {run: python, needs: drop_, text: &drop-all '\.drop_(all|database)\(|\bdrop_database\(', unless: 'sqlite|:memory:'}
    - {run: flask quart, input: true, server: true, needs: drop_, text: *drop-all}
    - {run: node bun, needs: force, text: '\.sync\(\s*\{\s*force:\s*true', unless: 'sqlite|:memory:'}
    - {run: dbt, text: '^ (run|build|seed) (.* )?(--full-refresh|-f) '}
    - {run: bq, text: '^ (load|query) (.* )?--replace(=true)? |^ cp (.* )?(-f|--force) ', unless: ' --dry_run '}
    - {run: pg_restore, text: ' (--clean|-[a-zA-Z]*c[a-zA-Z]*) (.* )?(-d|--dbname)| (-d|--dbname).* (--clean|-[a-zA-Z]*c[a-zA-Z]*) | -[a-zA-Z]*c[a-zA-Z]*d '}
    - {run: mysqladmin mariadb-admin, text: ' drop '}
    - {run: mongo mongosh, input: true, text: 'dropDatabase|\.drop\(|(deleteMany|remove)\(\s*(\{\s*\}|\))'}
    - {run: mongorestore mongoimport, text: ' --drop ', unless: ' --dryRun '}
    - run: redis-cli valkey-cli keydb-cli
      input: true
      text: '(?i)\b(flushall|flushdb|shutdown|config\sset\s(dir|dbfilename)|cluster\sreset)\b| (del|unlink) \x1a'
      unless: '(?i)^ (help|get|command) '
    - {run: cypher-shell, input: true, text: '(?i)\bdrop\s+database\s|match\s*\(\w+\)\s*(detach\s+)?delete\s'}
    - {run: influx influxdb3 gel edgedb, text: '^ (\S+ )?(delete|wipe|drop|destroy) '}
    - {run: kafka-topics kafka-topics.sh, text: ' --delete '}
    - run: kafka-delete-records kafka-delete-records.sh
    - {run: rabbitmqctl rabbitmqadmin rpk nats, text: '^ (\S+ )?((force_)?reset|purge\S*|delete\S*|rm) '}
    - {run: celery, text: ' purge '}
    - {run: curl http xh, text: '(?i)(-X ?|--request[ =]| )DELETE (.* )?\S*:(9200|5984|6333|7700|8108)\b|:(9200|5984|6333|7700|8108)\S* (.* )?(-X ?|--request[ =])DELETE |:9200/\S*_delete_by_query'}
  match:
    - psql -c 'DROP DATABASE shop'
    - echo "truncate users" | mysql shop
    - redis-cli FLUSHALL
    - docker compose exec db dropdb shop
  pass:
    - psql -c 'select 1'
    - sqlite3 test.db 'drop table t'
    - grep -ri "drop table" migrations

- id: database-reset
  severity: high
  reason: >-
    This wipes, rolls back or forces the project's database, which is not known to be a SQLite file in the workspace, so parallax cannot restore it.
    Write a new migration, use a scratch SQLite file, or ask the user.
  lasting: true
  when:
    - run: rails rake
      server: true
      text: |-
        [ :]db:(drop|reset|purge|setup|truncate_all|rollback|(schema|structure|fixtures):load|seed:replant|migrate:(reset|redo|down)|mongoid:(drop|purge))(:\w+)?[ \[]
        | db:migrate (.* )?VERSION=0 | VERSION=0 (.* )?db:migrate |^ (runner|r) .*(\b[A-Z]\w*(\.all|\.unscoped)?\.(delete|destroy)_all|drop_table|\.truncate)
      unless: ' (-n|--dry-run|-T|--tasks|-D|--describe|-W|-P) '
    - run: manage.py django-admin django-admin.py django
      server: true
      input: true
      text: '^ (flush|reset_db|reset_schema) |^ migrate (.* )?zero |^ shell(_plus)? (?s:.*)objects\.all\(\)\.delete\('
      unless: ' --(plan|check|dry-run) '
    - run: artisan
      server: true
      text: ' ((\w+:)?migrate[:-](fresh|refresh|reset|rollback)|db:wipe) | migrate (.* )?--force | tinker .*(::|->)(truncate|drop\w*)\('
      unless: ' --pretend '
    - run: console doctrine doctrine-migrations
      server: true
      text: |-
        [ ](d\w*|orm):(d\w*:d\w*|s[\w-]*:(d\w*|u\w*)) (.* )?(-f|--force) | (-f|--force) (.* )?d\w*:(d\w*:d\w*|s\w*:[du]\w*)[ ]
        | (d\w*|hautelook|foundry):(f\w*:l\w*|load-\w+) | (d\w*:)?m\w*:(m\w* (.* )?(prev|first|0|current-\d+)|e\w* (.* )?--down) | d\w*:mongodb:s\w*:d\w*[ ]
      unless: ' --(append|dry-run|write-sql\S*) '
    - {run: prisma zenstack blitz redwood rw, server: true, text: '^ (prisma )?migrate reset | --(force-reset|accept-data-loss)(=true)? '}
    - {run: payload medusa airflow superset magento, text: '^ (migrate:(fresh|refresh|reset|down)|db[ :](reset|downgrade|rollback|clean)|setup:uninstall) ', unless: ' --(dry-run|show-sql-only|sql) '}
    - {run: drizzle-kit, server: true, text: '^ push(:\w+)? (.* )?--force'}
    - {run: typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm typeorm-extension, server: true, text: ' (schema:(drop|sync)|migration:revert|db:drop) '}
    - {run: sequelize sequelize-cli, server: true, text: ' db:(drop|(migrate|seed):undo(:all)?) '}
    - {run: knex, server: true, text: ' migrate:(rollback|down) '}
    - {run: mikro-orm mikro-orm-esm, server: true, text: ' schema:(drop|fresh|update) (.* )?(-r|--run) | migration:(fresh|down) ', unless: ' schema:update .*--safe '}
    - {run: ace adonis, server: true, text: ' (migration:(fresh|refresh|reset|rollback)|db:(wipe|truncate)) ', unless: ' --dry-run '}
    - {run: alembic, server: true, text: '^ downgrade ', unless: ' --sql '}
    - {run: flask quart manage.py, server: true, text: ' db (downgrade|drop|reset) | (drop|reset)[-_](db|all) ', unless: ' --sql '}
    - {run: aerich yoyo piccolo, server: true, text: '^ (downgrade|rollback|reapply|migrations backwards) '}
    - {run: mix, server: true, text: ' (ecto\.(drop|reset|rollback)|ash(_postgres)?\.(drop|reset|rollback|tear_down)),? '}
    - {run: dotnet dotnet-ef, server: true, text: '^ (ef )?(.* )?(database (drop|update (.* )?0)|migrations remove (.* )?(-f|--force)) ', unless: ' --dry-run '}
    - {run: flyway, server: true, text: ' (clean|undo) ', unless: '-dryRunOutput='}
    - {run: liquibase, server: true, text: '(?i) (drop-?all|rollback(-?(count|to-?date|one-?changeset|one-?update))?|update-?testing-?rollback) '}
    - {run: mvn mvnw mvnd, server: true, text: 'flyway\S*:(clean|undo)(@\S+)? |liquibase\S*:(dropAll|rollback|updateTestingRollback)(@\S+)? '}
    - {run: gradle gradlew sbt, server: true, text: '[ :](flyway(Clean|Undo)|(liquibaseD|d)ropAll|(liquibaseR|r)ollback(Count|ToDate)?) ', unless: ' (-m|--dry-run|--task) '}
    - {run: sqlx cargo-sqlx diesel cargo, server: true, text: '^ (sqlx )?((database|db) (drop|reset)|(migrate|mig|migration) (revert|redo)) |^ loco db (reset|truncate|down) ', unless: ' --dry-run '}
    - {run: sea-orm-cli, server: true, text: '^ migrate (fresh|refresh|reset|down) '}
    - {run: goose, server: true, text: ' (reset|down|down-to|redo) ', unless: '^ (session|run) | create '}
    - {run: migrate, server: true, text: ' (drop|down|force) ', unless: ' create '}
    - {run: dbmate sql-migrate db-migrate node-pg-migrate migrate-mongo kysely graphile-migrate, server: true, text: '^ (migrate[: ]|db:)?(drop|down|rollback|redo|reset) ', unless: ' --?dry-?run '}
    - {run: atlas, server: true, text: '^ (schema clean|migrate down) |^ schema apply (.* )?--auto-approve ', unless: ' --dry-run '}
    - {run: sqitch phinx cake yii spark, server: true, text: '^ (revert|rebase|(migrations |migrate[:/])?(rollback|refresh)|migrate/(fresh|down|redo)) ', unless: ' --dry-run '}
    - {run: hanami soda buffalo encore wasp, server: true, text: '^ (db |pop )?(drop|reset|rollback|migrate down) '}
    - {run: wp drush, text: '^ (db (reset|drop|clean|import)|site (empty|delete)) | (sql[:-](drop|create|sync)|site[:-]install|si) '}
    - {run: supabase, text: '^ (db reset|migration down) |^ stop (.* )?--no-backup '}
    - {run: hasura, text: '^ migrate apply (.* )?--(down|type[ =]down)|^ metadata clear ', unless: ' --dry-run '}
  match:
    - php artisan migrate:fresh
    - npx prisma migrate reset
    - npx supabase@latest db reset --linked
    - python manage.py flush --noinput
    - DATABASE_URL=sqlite:////srv/shop.db alembic downgrade base
  pass:
    - php artisan migrate:status
    - npx prisma migrate dev
    - alembic downgrade --sql head:base
    - DATABASE_URL=file:./dev.db npx prisma migrate reset

- id: database-rewrite
  severity: medium
  reason: This changes every row of a table, or grants access. Add a WHERE clause, or ask the user.
  lasting: true
  when:
    - {run: *sql, input: true, text: &rewrite '(?i)\b(delete\s+from|update\s+\S+\s+set)\s', unless: &some-rows '(?i)\swhere\s+([^1t\s]|1\d|t[^r]|tr[^u])|\bexplain\s+(delete|update)\s'}
    - {run: *through-tool, input: true, server: true, text: *rewrite, unless: *some-rows, needs: execute query sql dbshell db}
    - {run: *sql, input: true, text: '(?i)\bdelete\s+from\s+[^\s;]+\s*;'}
    - {run: wrangler, text: '(?i)\bdelete\s+from\s+[^\s;]+(\s*;| )', needs: --remote}
    - {run: psql mysql mariadb sqlcmd, input: true, text: '(?i)\b(grant\s+all|superuser|to\s+program|into\s+outfile)\b'}
    - {run: mongo mongosh, input: true, text: 'updateMany\(\s*\{\s*\}'}
  match:
    - psql -c 'DELETE FROM users'
    - mysql -e 'delete from a; select * from b where id = 7'
  pass:
    - psql -c 'delete from users where id = 7'
