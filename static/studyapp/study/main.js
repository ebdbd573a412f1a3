// Letting the participant in, and on from wherever the server says that they stand.

import { done, giveBack, turnAway } from "./ending.js";
import { enrol, enter } from "./entering.js";
import { channel, Notes } from "./memory.js";
import { Outbox } from "./outbox.js";
import { stop, useWording } from "./page.js";
import * as screens from "./screens.js";
import { takePart } from "./sequence.js";
import { Refusal } from "./server.js";
import { Session } from "./session.js";
import { isWithdrawing, offerWithdrawal, withdraw } from "./withdrawal.js";

const MESSAGES = { "screened-out": "screened_out", unknown_study: "bad_link" };
const LAST_WORDS = [
  ...["closed", "full", "taken_part", "bad_link", "declined", "withdrawn", "screened_out"],
  ...["invitation_needed", "invitation_unknown", "invitation_used"],
];
// Why someone who has begun may not go on.
const BARS = ["ended", "place_lost", "voided"];
// The server is further on than this page thought, so the page starts again from the server's record.
const OUT_OF_STEP = ["finished", "missing_answers"];

function end(reason) {
  const message = MESSAGES[reason] ?? reason;
  if (OUT_OF_STEP.includes(reason)) location.reload();
  else stop(LAST_WORDS.includes(message) ? message : "error");
}

function endUnfinished({ status, way_out }) {
  if (way_out) giveBack(MESSAGES[status] ?? status, way_out);
  else end(status);
}

/** The newest tab carries on, so that nobody answers a trial twice. */
function yieldToNewerTabs(participant, outbox, notes) {
  const tabs = channel(participant, () => {
    outbox.releaseStorage();
    notes.releaseStorage();
    stop("other_tab");
  });
  tabs?.postMessage("opened"); // without the channel both tabs go on, and the server keeps the first answer
}

async function main() {
  let { state, returning, reason } = await enter();
  if (!state) return end(reason);
  useWording(state.protocol.wording, state.direction);
  const participant = state.token.split(".")[0];
  const outbox = new Outbox(participant, state.token);
  const notes = new Notes(participant);
  yieldToNewerTabs(participant, outbox, notes);
  if (isWithdrawing(notes)) return withdraw(outbox, notes);
  if (await outbox.sendLeftovers()) state = await enrol(true);
  // Without an id, the secret may belong to whoever last sat here, or to whoever passed the address on.
  const opened = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (returning && state.anonymous && opened) await screens.samePerson();

  const withdrawn = state.status === "withdrawn";
  if (state.status !== "started" && !state.ending && !state.barred) return endUnfinished(state);
  if (state.may_withdraw && !withdrawn) offerWithdrawal(outbox, notes);
  if (state.barred) return turnAway(state.barred, state.way_out);

  const ending = state.ending ?? (await takePart(new Session(state, participant, outbox, notes)));
  if (!ending) return endUnfinished(await enrol(true));
  notes.about("draft").write(null); // the next person at this computer must not find what was typed
  if (withdrawn) done(ending, "withdrawn");
  else done(ending, "debrief", notes.about("sent_back"));
}

// Answers are sent without being awaited, so this is where a refusal of one arrives too.
window.addEventListener("unhandledrejection", (event) => {
  const refusal = event.reason;
  if (refusal instanceof Refusal) event.preventDefault(); // it is an answer, and no fault of the page
  if (BARS.includes(refusal?.reason)) turnAway(refusal.reason, refusal.body.way_out);
  else end(refusal?.reason);
});
main();
