// Signs in, connects the controls, and keeps the page up to date.

import { Failure, get, listen, signIn } from "./api.js";
import { loadApprovals } from "./approvals.js";
import { byId, fill, part } from "./dom.js";
import { bindKeys } from "./keys.js";
import { notePresent, previewUndoSession } from "./restore.js";
import { loadSessions, showChosen, showStatus, verify } from "./sidebar.js";
import { filter, loadTimeline, noteExtent, toNewer, toNewest, toOlder, toSnapshot } from "./timeline.js";
import { complaint } from "./words.js";

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {string} reason */
function shutOut(reason) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(part("gate-reason"), reason);
  [part("app").hidden, part("gate").hidden] = [true, false];
}

/** @param {string} session */
function choose(session) {
  filter.session = session;
  showChosen(session);
  part("undo-session").hidden = !session;
  void toNewest();
}

async function loadAll() {
  /** @type {[Status, number, void, void]} */
  const [status, waiting] = await Promise.all([get("status"), loadApprovals(), loadTimeline(), loadSessions(choose, () => filter.session)]);
  for (const tell of [showStatus, noteExtent, notePresent]) tell(status);
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${part("workspace").textContent} · parallax`;
}

let stale = false, loading = false;

/** It rests at least as long as it worked, so a busy workspace is not kept busier. */
async function refresh() {
  stale = true;
  if (loading) return;
  for (loading = true; stale; ) {
    stale = false;
    const began = performance.now();
    await loadAll().catch((error) => fill(part("trouble"), complaint(error)));
    await sleep(Math.max(200, performance.now() - began));
  }
  loading = false;
}

/** @param {boolean} live */
function showLink(live) {
  const link = part("link"), tone = live ? "good" : "bad";
  if (link.className !== tone) fill(link, live ? "Live" : "Not connected");
  link.className = tone;
}

async function follow() {
  for (let pause = 500; ; pause = Math.min(2 * pause, 10_000)) {
    try {
      await listen(() => {
        pause = 500;
        showLink(true);
        void refresh();
      });
    } catch (error) {
      if (error instanceof Failure && error.status === 401) return shutOut("The server has been restarted since this page was opened.");
      if (error instanceof Failure) fill(part("trouble"), complaint(error));
    }
    showLink(false);
    await sleep(pause);
  }
}

function bindControls() {
  const query = byId("query", HTMLInputElement), reads = byId("reads", HTMLInputElement);
  const search = () => {
    const id = Number(/^#(\d+)$/.exec(query.value.trim())?.[1]);
    Object.assign(filter, { path: id ? "" : query.value.replace(/^\.\//, ""), reads: reads.checked });
    void (id ? toSnapshot(id) : toNewest());
    if (id) query.value = "";
  };
  part("search").addEventListener("submit", (event) => {
    event.preventDefault();
    search();
    part("steps").focus();
  });
  query.addEventListener("input", () => query.value === "" && filter.path !== "" && search());
  reads.addEventListener("change", search);
  part("undo-session").addEventListener("click", () => previewUndoSession(filter.session));
  part("newest").addEventListener("click", toNewest);
  part("newer").addEventListener("click", () => toNewer());
  part("older").addEventListener("click", toOlder);
}

async function start() {
  // A new link in the same tab changes only the fragment.
  addEventListener("hashchange", () => location.reload());
  try {
    if (!(await signIn())) return shutOut("This command prints a link that signs one tab in.");
  } catch (error) {
    return shutOut(`Cannot sign in: ${error instanceof Error ? error.message : error}.`);
  }
  part("app").hidden = false;
  bindControls();
  bindKeys();
  part("steps").focus();
  void verify();
  await follow();
}

void start();
