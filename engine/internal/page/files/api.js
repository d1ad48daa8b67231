// Calls the REST API.

export class Failure extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {{message: string, hint?: string, outcome?: Outcome}} body
   */
  constructor(status, body) {
    super(body.message);
    this.status = status;
    this.hint = body.hint;
    this.outcome = body.outcome;
  }
}

/** The token is kept for this tab and this port alone, which a cookie would not be. */
export const tokenKey = "token";

/**
 * @param {string} route
 * @param {RequestInit} init
 */
async function call(route, init) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}`, "Content-Type": "application/json" };
  const response = await fetch(`/v1/${route}`, { ...init, headers }).catch(() => {
    throw new Failure(0, { message: "the daemon does not answer", hint: 'if the workspace was unmounted, mount it and run "parallax ui" again' });
  });
  if (!response.ok) throw new Failure(response.status, await response.json());
  return response;
}

/**
 * @template T
 * @param {string} route
 * @param {Query} [query] what is empty is left out
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(route, query = {}, signal = undefined) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, String(one)]));
  return (await call(`${route}?${new URLSearchParams(pairs)}`, { signal })).json();
}

/**
 * @template T
 * @param {string} route
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function post(route, body) {
  return (await call(route, { method: "POST", body: JSON.stringify(body) })).json();
}

/**
 * Puts typed text in the form of a path, in which a double quote at the start has a meaning.
 * @param {string} text
 */
export const asPath = (text) => (text.startsWith('"') ? JSON.stringify(text) : text.replace(/^\.\//, ""));

/**
 * Calls heard whenever events come, the first of which is at once, until the stream ends.
 * @param {(grown: boolean) => void} heard is told whether history has grown
 */
export async function listen(heard) {
  const reader = (await call("events", {})).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; reader; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    heard(lines.includes("event: history"));
  }
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Returns a way to ask for some work. That rests at least as long as it took, so a busy workspace is not kept busier.
 * @param {() => Promise<void>} work must not fail
 */
export function paced(work) {
  let wanted = false, working = false;
  return async () => {
    wanted = true;
    if (working) return;
    for (working = true; wanted; ) {
      wanted = false;
      const began = performance.now();
      await work();
      await sleep(Math.max(200, performance.now() - began));
    }
    working = false;
  };
}
