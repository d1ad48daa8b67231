// Calls the REST API. The token is kept for this tab and this port alone, which a cookie would not be.

const tokenKey = "token";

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
 * @param {Record<string, string | number | boolean | string[] | undefined>} [query] what is empty is left out
 * @returns {Promise<T>}
 */
export async function get(route, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, String(one)]));
  return (await call(`${route}?${new URLSearchParams(pairs)}`, {})).json();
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

/** Trades the link's code for a token, and reports whether there is one. */
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", "/");
    /** @type {{token: string}} */
    const { token } = await post("login", { code });
    sessionStorage.setItem(tokenKey, token);
  }
  return sessionStorage.getItem(tokenKey) !== null;
}

/**
 * Calls heard whenever events come, the first of which is at once, until the stream ends.
 * @param {() => void} heard
 */
export async function listen(heard) {
  const reader = (await call("events", {})).body?.getReader();
  while (reader && !(await reader.read()).done) heard();
}
