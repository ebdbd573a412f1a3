// Screens that ask no question of the study. Each resolves when the participant is done with it.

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
