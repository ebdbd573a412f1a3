// Requests go out one at a time and in order, and each stays in storage until the server has replied to it.

import { recall, remember } from "./memory.js";
import { post } from "./server.js";

export class Outbox {
  #key;
  #token;
  #waiting = [];
  #last = Promise.resolve();
  #sending = new AbortController();

  constructor(participant, token) {
    this.#key = `setwise:${participant}:outbox`;
    this.#token = token;
    window.addEventListener("beforeunload", (event) => this.#waiting.length && event.preventDefault());
  }

  /** Send what an earlier visit left unsent. Resolves with whether there was any. */
  async sendLeftovers() {
    const leftovers = recall(this.#key) ?? [];
    // A refused one is dropped; the server's record then says which trials to ask again.
    await Promise.allSettled(leftovers.map(({ path, body }) => this.send(path, body)));
    return leftovers.length > 0;
  }

  /** Async, so that the caller gets a promise of its own. A refusal that nobody awaits is then reported to the page. */
  async send(path, body) {
    const letter = { path, body };
    this.#waiting.push(letter);
    this.#store();
    const { signal } = this.#sending;
    const reply = this.#last.then(() => this.#deliver(letter, signal));
    this.#last = reply.catch(() => {});
    return reply;
  }

  /** Another tab has taken over, so storage is now its own. What waits here is still sent. */
  releaseStorage() {
    this.#key = null;
  }

  /** Send nothing more of what waits. The next request goes out at once. */
  discard() {
    this.#sending.abort();
    this.#sending = new AbortController();
    this.#last = Promise.resolve();
    this.#waiting = [];
    this.#store();
  }

  async #deliver(letter, signal) {
    let keep = false;
    try {
      return await post(letter.path, letter.body, { token: this.#token, signal });
    } catch (refusal) {
      keep = refusal.reason === "bad_token"; // a reload brings a new token, and the letter is still good
      throw refusal;
    } finally {
      if (!keep) this.#waiting = this.#waiting.filter((other) => other !== letter);
      this.#store();
    }
  }

  #store() {
    if (this.#key) remember(this.#key, this.#waiting.length ? this.#waiting : null);
  }
}
