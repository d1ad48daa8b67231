// Gets the token, from a link's code or from another tab. Only tabs of this very port can ask for it.

import { post, tokenKey } from "./api.js";
import { href, here } from "./place.js";

const tabs = new BroadcastChannel("sign-in");

const offer = () => tabs.postMessage({ token: sessionStorage.getItem(tokenKey) });

export const codeInLink = () => new URLSearchParams(location.hash.slice(1)).get("code");

/** Trades the link's code, if there is one, and reports whether this tab has a token. */
export async function signIn() {
  const code = codeInLink();
  if (code) {
    history.replaceState(null, "", href(here()));
    /** @type {{token: string}} */
    const { token } = await post("login", { code });
    sessionStorage.setItem(tokenKey, token);
  }
  return sessionStorage.getItem(tokenKey) !== null;
}

/** Passes a token that has proved good to the tabs that wait for one, now or later. */
export function shareToken() {
  tabs.onmessage = ({ data }) => data.token || offer();
  offer();
}

/**
 * Waits for a tab that is signed in.
 * @returns {Promise<void>}
 */
export function borrowToken() {
  sessionStorage.removeItem(tokenKey);
  return new Promise((resolve) => {
    tabs.onmessage = ({ data }) => {
      if (!data.token) return;
      sessionStorage.setItem(tokenKey, data.token);
      resolve();
    };
    tabs.postMessage({});
  });
}
