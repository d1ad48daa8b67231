// Copies a project's conversations from one of opencode's databases to another. It reads a
// request as JSON, and prints the ledger: by conversation, the stamps that both sides had when they were last the same.
const { Database } = require("bun:sqlite");
const { existsSync } = require("node:fs");

const request = await Bun.stdin.json();
const ledger = request.ledger ?? {};
const [source, target] = request.inward ? ["users", "own"] : ["own", "users"];

// The session's database may be hostile, and these would make the user's opencode act.
const neverOut = ["permission", "revert", "share_url", "workspace_id", "metadata"];

const within = (path, dir) => path === dir || path.startsWith(dir + "/");
const owned = (dir) => typeof dir === "string" && !dir.split("/").includes("..") && request.folders.some((folder) => within(dir, folder));

function open(path, options) {
  const db = new Database(path, options);
  db.run("PRAGMA trusted_schema = OFF");
  db.run("PRAGMA busy_timeout = 10000");
  return db;
}

// A row that is there already is replaced if it meets a condition, and is not the newer one.
function insert(db, table, row, otherwise) {
  const names = db.query(`SELECT name FROM pragma_table_info('${table}')`).values().flat().filter((name) => name in row);
  const quoted = names.map((name) => `"${name}"`);
  const notNewer = names.includes("time_updated") ? "time_updated <= excluded.time_updated" : "true";
  const update = `DO UPDATE SET ${quoted.map((name) => `${name} = excluded.${name}`)} WHERE ${otherwise} AND ${notNewer}`;
  const sql = `INSERT INTO ${table} (${quoted}) VALUES (${names.map(() => "?")}) ON CONFLICT ${otherwise ? update : "DO NOTHING"}`;
  db.query(sql).run(...names.map((name) => row[name]));
}

// Only a session's database is made here, after the user's.
function makeLike(from, to) {
  for (const [sql] of from.query("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%' ORDER BY rowid").values()) {
    to.run(sql);
  }
  for (const [table] of from.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE '%migration%'").values()) {
    for (const row of from.query(`SELECT * FROM ${table}`).all()) insert(to, table, row);
  }
}

function stamp(db, id) {
  const of = (table) => db.query(`SELECT count(*), max(time_updated) FROM ${table} WHERE session_id = ?`).values(id).flat();
  return [...of("message"), ...of("part")].join();
}

function copy(from, to, session) {
  const project = from.query("SELECT id, worktree, vcs, time_created, time_updated FROM project WHERE id = ?").get(session.project_id);
  if (!project || !(project.worktree === "/" || owned(project.worktree) || request.checkouts.includes(project.worktree))) return;
  insert(to, "project", { ...project, sandboxes: "[]" });
  if (!request.inward) neverOut.forEach((name) => delete session[name]);
  insert(to, "session", session, "true");
  for (const table of ["message", "part", "todo"]) {
    for (const row of from.query(`SELECT * FROM ${table} WHERE session_id = ?`).all(session.id)) {
      const isElsewhere = table === "part" && !to.query("SELECT 1 FROM message WHERE id = ? AND session_id = ?").get(row.message_id, session.id);
      if (!isElsewhere) insert(to, table, row, "session_id = excluded.session_id");
    }
  }
  ledger[session.id] = { [source]: stamp(from, session.id), [target]: stamp(to, session.id) };
}

// One that has gone on differently on both sides stays as it is on each.
function isDue(from, to, id) {
  const base = ledger[id];
  const present = to.query("SELECT directory FROM session WHERE id = ?").get(id);
  if (base?.[source] === stamp(from, id)) return false;
  if (!present) return true;
  const ids = (db) => db.query("SELECT id FROM message WHERE session_id = ?").values(id).flat();
  const known = new Set(ids(from));
  return owned(present.directory) && (base?.[target] === stamp(to, id) || ids(to).every((message) => known.has(message)));
}

const from = open(request[source], { readwrite: true });
from.run("BEGIN");
const sessions = from.query("SELECT * FROM session ORDER BY time_updated DESC").all().filter((session) => owned(session.directory));
if (sessions.length > 0 && (request.inward || existsSync(request[target]))) {
  const to = open(request[target], { readwrite: true, create: request.inward });
  to.transaction(() => {
    if (request.inward && !to.query("SELECT 1 FROM sqlite_master").get()) makeLike(from, to);
    let room = request.room || Infinity;
    for (const session of sessions) {
      if (room > 0 && isDue(from, to, session.id)) {
        copy(from, to, session);
        room -= from.query("SELECT total(length(data)) FROM part WHERE session_id = ?").values(session.id)[0][0];
      }
    }
  }).immediate();
  to.close();
}
from.close();
console.log(JSON.stringify(ledger));
