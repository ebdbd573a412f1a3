// The parts that items and advice are made of, by kind.
// A kind has `draw(part, context)`. If it has `load(part)` too, that runs ahead, and its result is `part.loaded`.

import { image } from "./images.js";
import { el, labelText, say } from "./page.js";

const KINDS = {
  image,
  text: { draw: ({ value }) => el("p", { class: "text", dir: "auto" }, value) },
  labels: { draw: drawLabels },
  deferral: { draw: () => panel("notice", say("deferred_title"), el("p", {}, say("deferred"))) },
  check: {
    draw: ({ value }) => el("p", { class: "panel notice" }, say("attention_check", { label: labelText(value) })),
  },
};

/** Resolves with the parts, ready to be drawn without the network. */
export function loadParts(parts) {
  return Promise.all(parts.map(async (part) => ({ ...part, loaded: await KINDS[part.kind].load?.(part) })));
}

/** `context` has the `step`, and `onpick`, which hears of a suggested label that is pressed. */
export function drawParts(parts, context) {
  return parts.map((part) => KINDS[part.kind].draw(part, context));
}

export function suggestedLabels(parts) {
  return parts.find((part) => part.kind === "labels")?.value ?? [];
}

function drawLabels({ value: labels, confidences }, { onpick }) {
  const chips = labels.map((label, at) => chip(label, confidences?.[at], onpick));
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
