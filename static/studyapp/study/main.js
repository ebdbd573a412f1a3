// The participant's journey, from wherever the server says that they stand.

import { done, giveBack, turnAway } from "./ending.js";
import { enrol, enter } from "./entering.js";
import { Bookmark, channel, Notes } from "./memory.js";
import { Outbox } from "./outbox.js";
import { say, stop, useWording } from "./page.js";
import * as screens from "./screens.js";
import { Refusal } from "./server.js";
import { Stimuli } from "./stimuli.js";
import { feedbackIsOwed, runTrial } from "./trial.js";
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

/** The last trial that has been on screen before this visit. */
function lastSeen(state, bookmark) {
  // Someone known only by their id has lost the bookmark, and had probably seen the trial after their last answer.
  const guessed = !state.may_withdraw && state.answered.length ? state.answered.at(-1) + 1 : 0;
  return bookmark.before || guessed;
}

function followsPractice(trial, trials) {
  return !trial.practice && trials[trials.indexOf(trial) - 1]?.practice;
}

async function takePart(session) {
  const { protocol, trials, notes, bookmark, answered, answered_first } = session;
  const remaining = trials.filter((trial) => !answered.includes(trial.number) || feedbackIsOwed(trial, notes));
  session.stimuli = new Stimuli(remaining, protocol);
  if (!session.cleared) {
    if (!(await screens.comprehension(session))) return null;
  } else if (!answered.length && !answered_first.length) {
    await screens.read(say("instructions_title"), protocol.instructions);
  }

  for (const trial of remaining) {
    const begun = trial.number <= bookmark.before || answered_first.includes(trial.number);
    if (followsPractice(trial, trials) && !begun) await screens.read(say("practice_over_title"), say("practice_over"));
    await runTrial(trial, session);
  }
  const survey = await screens.survey(protocol, notes.about("draft", "survey"));
  screens.waiting(say("saving"));
  return session.send("finish", { survey, automation: session.automation });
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

  const bookmark = new Bookmark(participant);
  const send = (path, body) => outbox.send(path, body);
  const session = { ...state, bookmark, lastSeen: lastSeen(state, bookmark), notes, send, automation: false };
  const ending = state.ending ?? (await takePart(session));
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
