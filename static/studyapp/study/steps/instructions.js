// A step of instructions, with the comprehension questions if it has them.

import { choice } from "../fields.js";
import { complain, form } from "../form.js";
import { card, el, prose, say, show } from "../page.js";
import { read } from "../screens.js";

const TRIES = 2;

export async function runInstructions(step, session) {
  const { cleared, trials } = session.state;
  const laterTrials = trials.filter((trial) => trial.step > step.number);
  if (step.comprehension && !cleared) session.screenedOut = !(await passesComprehension(step, session));
  else if (!laterTrials.some((trial) => session.wasBegun(trial))) await read(step.title, step.html);
}

/** The instructions stay in view, since this tests understanding and not memory. */
async function passesComprehension(step, session) {
  const questions = session.protocol.comprehension;
  const fields = questions.map(({ question, choices }, at) => ({ ...choice(question, choices), name: at }));
  const draft = session.notes.about("draft", "comprehension");
  for (let left = session.state.tries_left; left > 0; ) {
    const retry = left < TRIES && el("p", { class: "panel notice", role: "alert" }, say("comprehension_retry"));
    const { element, submitted } = form(fields, say("start"), { draft });
    show(card(step.title, retry, prose(step.html), el("h2", {}, say("comprehension_title")), element));
    await submitted;
    const choices = fields.map((field) => field.value());
    const result = await session.send("comprehension", { attempt: TRIES - left + 1, choices });
    if (result.passed) return true;
    for (const at of result.wrong) complain(fields[at], say("comprehension_wrong"));
    left = result.tries_left;
  }
  return false;
}
