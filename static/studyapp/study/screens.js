// The screens around the trials. Each resolves when the participant is done with it.

import { choice, complain, form, freeText, rating, scale } from "./fields.js";
import { forgetSecret } from "./memory.js";
import { actions, button, card, el, page, prose, say, show } from "./page.js";

export function waiting(text) {
  show(card("", el("div", { class: "spinner" }), text && el("p", { class: "quiet" }, text)));
}

/** Resolves with whether they agreed. */
export function consent({ changed = false } = {}) {
  return new Promise((resolve) => {
    const agree = button(say("agree"), () => resolve(true));
    const decline = button(say("decline"), () => resolve(false), "secondary");
    const offer = page.browsing ? el("p", { class: "panel notice" }, say("accept_first")) : actions(agree, decline);
    const notice = changed && el("p", { class: "panel notice", role: "alert" }, say("consent_changed"));
    show(card("", notice, prose(say("consent")), offer));
  });
}

export function read(title, html) {
  return new Promise((resolve) => show(card(title, prose(html), actions(button(say("start"), resolve)))));
}

/** The instructions stay in view, since this tests understanding and not memory. Resolves with whether they passed. */
export async function comprehension({ protocol, send, notes, tries_left }) {
  const fields = protocol.comprehension.map(({ question, choices }) => choice(question, choices));
  for (let left = tries_left; left > 0; ) {
    const retry = left < 2 && el("p", { class: "panel notice", role: "alert" }, say("comprehension_retry"));
    const { element, submitted } = form(fields, say("start"), { draft: notes.about("draft", "comprehension") });
    const heading = el("h2", {}, say("comprehension_title"));
    show(card(say("instructions_title"), retry, prose(protocol.instructions), heading, element));
    await submitted;
    const result = await send("comprehension", { attempt: 3 - left, choices: fields.map((field) => field.value()) });
    if (result.passed) return true;
    for (const at of result.wrong) complain(fields[at], say("comprehension_wrong"));
    left = result.tries_left;
  }
  return false;
}

function surveyField(question) {
  const text = question.required ? question.question : `${question.question} ${say("optional")}`;
  const optional = !question.required;
  if (question.kind === "scale") return { ...scale(text, question), optional };
  if (question.kind === "text") return { ...freeText(text), optional };
  return { ...choice(text, question.choices, { values: question.choices }), optional };
}

/** Resolves with the answers by name. */
export async function survey(protocol, draft) {
  const named = [
    ...protocol.closing_ratings.map((name) => [name, rating(name, name === "trust" ? name : `${name}_overall`)]),
    ...protocol.survey.map((question) => [question.name, surveyField(question)]),
  ];
  if (named.length) {
    const fields = named.map(([, field]) => field);
    const { element, submitted } = form(fields, say("finish"), { draft });
    show(card(say("survey_title"), element));
    await submitted;
  }
  return Object.fromEntries(named.map(([name, field]) => [name, field.value()]));
}

/** Resolves if it is the person who began. Anyone else starts from consent, as a new participant. */
export function samePerson() {
  const afresh = () => {
    forgetSecret();
    location.reload();
  };
  return new Promise((resolve) => {
    const choices = actions(button(say("same_person"), resolve), button(say("someone_else"), afresh, "secondary"));
    show(card("", el("p", {}, say("begun_before")), choices));
  });
}
