// Signs in, shows the place that the URL names, and keeps the page up to date.

import { Failure, get, listen, paced, sleep } from "./api.js";
import { loadApprovals } from "./approvals.js";
import { closeDetail, showDetail, shown } from "./detail.js";
import { button, fill, part } from "./dom.js";
import { bindKeys } from "./keys.js";
import { here, href, isHome, slide } from "./place.js";
import { loadSessions, newestSession } from "./sessions.js";
import { borrowToken, codeInLink, shareToken, signIn } from "./signin.js";
import { showStatus, verify } from "./status.js";
import { filter, noteExtent, showTimeline } from "./timeline.js";
import { complaint } from "./words.js";

const app = part("app");

/** Whether history has grown, and whether the URL has changed, since the page last looked. */
let grown = false, arriving = true;

/** @param {import("./dom.js").Child[]} reason */
function shutOut(...reason) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(part("gate-reason"), ...reason);
  [app.hidden, part("gate").hidden] = [true, false];
}

/** @param {unknown} error */
const report = (error) => fill(part("trouble"), complaint(error));

/** Shows the panes that the place calls for, and keeps the focus in one of them. */
function arrange() {
  const place = here(), home = isHome(place);
  app.dataset.pane = home ? "sessions" : place.view ? "steps" : "detail";
  part("to-sessions").ariaCurrent = String(home || !!place.session || !!place.branch);
  part("to-timeline").ariaCurrent = String(!home && !place.session && !place.branch);
  app.classList.toggle("of-branch", !!place.branch);
  const focused = document.activeElement;
  if (focused === document.body || !focused?.checkVisibility()) part(app.dataset.pane).focus();
}

async function showPlace() {
  const place = here(), [wasGrown, wasArriving] = [grown, arriving];
  [grown, arriving] = [false, false];
  if (isHome(place)) {
    closeDetail();
    return loadSessions();
  }
  if (place.branch) return showDetail(place, wasGrown);
  // An undo must name the session that is on show, whichever is the newest by then.
  const session = place.session === "last" ? await newestSession() : place.session;
  if (session !== place.session) return href(place) === href(here()) ? slide({ ...place, session }) : undefined;
  await showTimeline(place, wasArriving);
  await showDetail(place, wasGrown);
}

async function loadState() {
  /** @type {[Status, number]} */
  const [status, waiting] = await Promise.all([get("status"), loadApprovals()]);
  showStatus(status);
  noteExtent(status);
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${part("workspace").textContent} · parallax`;
  fill(part("trouble"));
}

// A request for approval must not wait for a slow look at history.
const refreshState = paced(() => loadState().catch(report)), refreshPlace = paced(() => showPlace().catch(report));

/** @param {boolean} live */
function showLink(live) {
  const link = part("link"), tone = live ? "good" : "bad";
  if (link.className === tone) return;
  link.className = tone;
  fill(link, live ? "Live" : "Not connected");
  if (live) shareToken();
}

async function follow() {
  for (let pause = 500; ; pause = Math.min(2 * pause, 10_000)) {
    try {
      await listen((more) => {
        [pause, grown] = [500, grown || more];
        showLink(true);
        void refreshState();
        void refreshPlace();
      });
    } catch (error) {
      const status = error instanceof Failure ? error.status : undefined;
      if (status === 401) return awaitSignIn("The server has been restarted since this page was opened.");
      // It does not follow by itself, since any process may be answering at an old port.
      if (status === 410) return shutOut("The workspace has been mounted again. ", button("", () => location.reload(), "Reload"));
      if (status !== undefined) report(error);
    }
    showLink(false);
    await sleep(pause);
  }
}

/** @param {string} reason */
async function awaitSignIn(reason) {
  const token = borrowToken();
  const gate = setTimeout(() => shutOut(`${reason} This command signs in, and then this tab opens by itself.`), 200);
  await token;
  clearTimeout(gate);
  location.reload();
}

async function start() {
  // A new link in the same tab changes only the fragment.
  addEventListener("hashchange", () => codeInLink() && location.reload());
  try {
    if (!(await signIn())) return awaitSignIn("No tab is signed in.");
  } catch (error) {
    return shutOut(`Cannot sign in: ${error instanceof Error ? error.message : error}.`);
  }
  addEventListener("hashchange", () => {
    if (codeInLink()) return;
    arriving = true;
    arrange();
    showPlace().catch(report);
  });
  addEventListener("restored", () => shown.review?.refresh());
  addEventListener("filtered", () => shown.review?.search(filter.search));
  addEventListener("counted", refreshPlace);
  app.hidden = false;
  arrange();
  bindKeys();
  void verify();
  await follow();
}

void start();
