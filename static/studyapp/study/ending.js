// The last screens, and the way back to the recruiting platform.

import { preventCarryOver } from "./carryover.js";
import { actions, button, card, el, prose, say, show, showLast } from "./page.js";

const SHORTEST_STAY_SECONDS = 5;
// About 200 words a minute. Bytes of UTF-8 allow for scripts such as Chinese, where a character takes longer to read.
const BYTES_READ_A_SECOND = 17;

/** `sentBack` notes that the countdown has ended or was declined, so that someone who comes back can stay. */
export function done(ending, text, sentBack) {
  const debrief = prose(say(text));
  const bonus = ending.bonus && el("p", {}, say("bonus_earned", ending));
  const link = ending.return_url && platformLink(ending.return_url, say("go_back"));
  const countdown = link && sentBack && !sentBack.read() && followSoon(link, secondsToRead(debrief), sentBack);
  const wayBack = link ? actions(link) : ending.form && platformForm(ending.form);
  // The countdown is above the debrief, where a long one cannot push it out of sight.
  show(card(say("done_title"), countdown, debrief, bonus, codePanel(ending.code), wayBack));
}

/** For someone who cannot finish, and whose platform takes their place back at `url`. */
export function giveBack(text, url) {
  show(card("", prose(say(text)), actions(platformLink(url, say("give_back")))));
  document.querySelector("footer").replaceChildren();
}

/** For someone who has begun and may not go on. They can still withdraw what they have answered. */
export function turnAway(text, url) {
  showLast(card("", prose(say(text)), url && actions(platformLink(url, say("give_back")))));
}

function secondsToRead(element) {
  const bytes = new TextEncoder().encode(element.textContent).length;
  return Math.max(SHORTEST_STAY_SECONDS, Math.ceil(bytes / BYTES_READ_A_SECOND));
}

function followSoon(link, seconds, sentBack) {
  let left = seconds;
  const timer = el("span", { role: "timer" }, say("going_back", { seconds: left }));
  const notice = el("div", { class: "countdown" }, timer, button(say("stay"), cancel, "link"));
  const ticking = setInterval(tick, 1000);

  function tick() {
    const elsewhere = document.hidden || document.querySelector("dialog") || !link.isConnected;
    if (elsewhere) return;
    left--;
    timer.textContent = say("going_back", { seconds: left });
    if (left === 0) link.click();
  }

  function cancel() {
    clearInterval(ticking);
    sentBack.write(true);
    notice.remove();
    preventCarryOver();
  }

  link.addEventListener("click", cancel);
  return notice;
}

function platformLink(url, text) {
  return el("a", { class: "primary", href: url, target: "_top" }, text);
}

function platformForm({ action, fields }) {
  const inputs = Object.entries(fields).map(([name, value]) => el("input", { type: "hidden", name, value }));
  const submit = el("button", { class: "primary" }, say("submit_hit"));
  return el("form", { method: "post", action }, inputs, actions(submit));
}

function codePanel(code) {
  const shown = el("code", { id: "code" }, code);
  const copy = button(
    say("copy_code"),
    async () => {
      getSelection().selectAllChildren(shown); // where the clipboard is out of reach, Ctrl-C now works
      await navigator.clipboard?.writeText(code).then(
        () => copy.replaceChildren(say("copied")),
        () => {},
      );
    },
    "secondary",
  );
  return el("div", { class: "panel code" }, el("p", {}, say("code")), shown, copy);
}
