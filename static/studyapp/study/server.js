// Talking to the server over a connection that may fail at any moment. Every request is safe to send twice.

import { announce, say } from "./page.js";

const TIMEOUT_MS = 15000;
const LONGEST_PAUSE_MS = 4000;
const PATIENCE_MS = 2500;

/** The server understood, and said no. */
export class Refusal extends Error {
  constructor(body) {
    super(body.detail);
    this.reason = body.error;
    this.body = body;
  }
}

/** A growing pause before the next try, cut short when the network comes back. */
export function pauseAfter(failures) {
  return pause(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS));
}

function pause(ms) {
  return new Promise((resolve) => {
    const wake = () => {
      window.removeEventListener("online", wake);
      resolve();
    };
    window.addEventListener("online", wake);
    setTimeout(wake, ms * (0.75 + Math.random() / 2)); // so that a roomful does not retry as one
  });
}

/** Null if no reply came that is surely our server's: a proxy's error page or a hotel's login page is not one. */
async function attempt(path, body, token) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(`/api/${path}/`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      credentials: "omit",
      redirect: "error",
      signal: abort.signal,
    });
    const reply = await response.json();
    return response.ok || (response.status < 500 && reply.error) ? reply : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

/** Keeps trying until the server replies. Once `signal` aborts, it tries no more, and never settles. */
export async function post(path, body, { token, signal } = {}) {
  const warning = setTimeout(() => announce(say("offline")), PATIENCE_MS);
  try {
    for (let failures = 0; !signal?.aborted; failures++) {
      const reply = await attempt(path, body, token);
      if (reply?.error === "waiting") {
        clearTimeout(warning);
        announce(say("waiting"));
        await pause(reply.retry_after * 1000);
      } else if (reply?.error) throw new Refusal(reply);
      else if (reply) return reply;
      else await pauseAfter(failures);
    }
  } finally {
    clearTimeout(warning);
    announce("");
  }
  return new Promise(() => {});
}
