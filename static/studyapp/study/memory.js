// What outlasts a reload: the URL's fragment and the history entry always, and local storage where the browser allows it.

import { page } from "./page.js";

const SECRET_KEY = `setwise:${page.study}:secret`;

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // storage is blocked, as it often is in another site's frame
  }
}

/** Returns whether it could. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false; // blocked or full
  }
}

/** A line to this browser's other tabs, or null where that is blocked too. */
export function channel(name, onmessage) {
  try {
    return Object.assign(new BroadcastChannel(`setwise:${name}`), { onmessage });
  } catch {
    return null;
  }
}

function writeHistory(state, address) {
  try {
    history.replaceState(state, "", address);
  } catch {
    // Safari limits how often this may be called
  }
}

function readFragment() {
  const [, secret, shown] = location.hash.match(/^#([0-9a-f]{32})\.(\d+)$/) ?? [];
  return { secret, shown: Number(shown ?? 0) };
}

function writeFragment(secret, shown) {
  writeHistory(history.state, `#${secret}.${shown}`);
}

// Where storage is blocked, this is how a tab that still shows the consent form learns that another has joined.
let otherTabsSecret = null;
const otherTabs = channel(`${page.study}:joined`, (event) => {
  otherTabsSecret = event.data;
});

export function knownSecret() {
  return readFragment().secret ?? recall(SECRET_KEY) ?? otherTabsSecret;
}

export function newSecret() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function keepSecret(secret) {
  writeFragment(secret, readFragment().shown);
  remember(SECRET_KEY, secret);
  otherTabs?.postMessage(secret);
}

export function forgetSecret() {
  remember(SECRET_KEY, null);
  history.replaceState(null, "", location.pathname + location.search);
}

/** The furthest trial that has been on screen, so that one seen twice can be flagged. */
export class Bookmark {
  constructor(participant) {
    this.key = `setwise:${participant}:shown`;
    this.secret = knownSecret();
    this.before = Math.max(readFragment().shown, recall(this.key) ?? 0);
  }

  reach(number) {
    writeFragment(this.secret, Math.max(number, this.before));
    remember(this.key, Math.max(number, this.before));
  }
}

/** What only the page knows, such as a half-filled form. Where storage is blocked, the history entry holds it. */
export class Notes {
  #key;
  #notes;

  constructor(participant) {
    this.#key = `setwise:${participant}:notes`;
    this.#notes = history.state?.[this.#key] ?? recall(this.#key) ?? {};
  }

  /** One note, which reads as null until it is written. Writing it replaces the topic's note on any other subject. */
  about(topic, subject = null) {
    return {
      read: () => (this.#notes[topic]?.subject === subject ? this.#notes[topic].value : null),
      write: (value) => {
        this.#notes[topic] = { subject, value };
        this.#store();
      },
    };
  }

  clear() {
    this.#notes = {};
    this.#store();
  }

  /** Another page takes over, and nothing that is still under way here may write over its notes. */
  releaseStorage() {
    this.#key = null;
  }

  #store() {
    if (this.#key && !remember(this.#key, this.#notes)) writeHistory({ [this.#key]: this.#notes });
  }
}
