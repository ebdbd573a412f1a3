// What a trial shows in the place of advice.

import { el, labelText, say } from "./page.js";

/** Null where there is nothing to show. A suggested label is a button, which calls `onpick` with it. */
export function advicePanel(trial, onpick) {
  if (trial.check) return el("p", { class: "panel notice" }, say("attention_check", { label: labelText(trial.check) }));
  if (trial.deferred) return panel("notice", say("deferred_title"), el("p", {}, say("deferred")));
  if (!trial.advice.length) return null;
  const chips = trial.advice.map((label, at) => chip(label, trial.confidences?.[at], onpick));
  return panel("suggestion", say("advice_title"), el("ul", {}, chips));
}

function panel(kind, title, body) {
  return el("div", { class: `panel ${kind}` }, el("h3", {}, title), body);
}

function chip(label, probability, onpick) {
  const share = probability !== undefined && el("small", {}, el("bdi", {}, percent(probability)));
  const attributes = { type: "button", value: label, "aria-pressed": "false", onclick: () => onpick(label) };
  return el("li", {}, el("button", attributes, el("bdi", {}, labelText(label)), share));
}

function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(probability * 100)}%`;
}
