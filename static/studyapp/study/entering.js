// Getting in: as someone who has been here before, or by consent.

import { keepSecret, knownSecret, newSecret } from "./memory.js";
import { page, useConsentForm } from "./page.js";
import * as screens from "./screens.js";
import { post } from "./server.js";

let secret;

/** The server's record of this participant. With consent, it makes one if there is none. */
export function enrol(consent) {
  return post("participants", {
    study: page.study,
    consent,
    consent_id: page.consent_id,
    arrival: Object.fromEntries(new URLSearchParams(location.search)),
    resume: secret,
    automation: !!navigator.webdriver,
  });
}

/** Resolves with the participant's state, or with the reason why there is none. */
export async function enter() {
  if (page.browsing) await screens.consent();
  const known = await resume();
  if (known) return known;
  if (page.turned_away) return { reason: page.turned_away };
  return join({ changed: false });
}

async function resume() {
  secret = knownSecret();
  if (!secret) return null;
  screens.waiting();
  try {
    const state = await enrol(false);
    keepSecret(secret);
    return { state, returning: true };
  } catch (refusal) {
    if (refusal.reason === "consent_required") return null;
    throw refusal;
  }
}

async function join({ changed }) {
  if (!(await screens.consent({ changed }))) return { reason: "declined" };
  const known = await resume(); // they may have agreed in another tab meanwhile
  if (known) return known;
  secret ??= newSecret();
  keepSecret(secret); // before the request, so that a lost reply cannot make a second participant
  screens.waiting();
  try {
    return { state: await enrol(true), returning: false };
  } catch (refusal) {
    if (refusal.reason !== "consent_changed") throw refusal;
    useConsentForm(refusal.body.form);
    return join({ changed: true });
  }
}
