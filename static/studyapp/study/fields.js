// The fields that questions are answered in, by kind. form.js says what a field has.

import { moveOn } from "./form.js";
import { digitPressed, numberText, parseNumber } from "./numbers.js";
import { el, say } from "./page.js";

const LARGEST_NUMBER = 1e15; // that the server stores

const KINDS = {
  scale,
  choice: (text, { choices }) => choice(text, choices, { values: choices }),
  text: freeText,
  number,
};

let groups = 0;

/** For a question as the server describes it. */
export function questionField(question) {
  const { name, kind, required } = question;
  const text = required ? question.question : `${question.question} ${say("optional")}`;
  return { ...KINDS[kind](text, question), name, optional: !required };
}

/** For one of Setwise's own ratings, such as confidence. */
export function ratingField(name) {
  return { ...scale(say(name), { low: say(`${name}_low`), high: say(`${name}_high`) }), name };
}

export function groupName() {
  return `group-${++groups}`;
}

export function option(name, value, ...content) {
  return el("label", { class: "option" }, el("input", { type: "radio", name, value }), el("span", {}, ...content));
}

export function fieldset(question, kind, ...children) {
  const problem = el("p", { class: "problem", role: "alert" });
  const oninput = () => problem.replaceChildren();
  return el("fieldset", { class: kind, oninput }, el("legend", {}, question), ...children, problem);
}

/** `values` has one for each radio button, in order. */
function radios(element, values) {
  const inputs = [...element.querySelectorAll("input")];
  const checked = () => element.querySelector(":checked");
  return {
    element,
    value: () => values[inputs.indexOf(checked())] ?? null,
    restore(value) {
      inputs[values.indexOf(value)].checked = true;
    },
    focus: () => (checked() ?? inputs[0]).focus(),
  };
}

/** A rating from 1 up. A digit picks it and moves on, with 0 for 10. */
function scale(question, { low = "", high = "", points = 10 }) {
  const name = groupName();
  const values = Array.from({ length: points }, (_, at) => at + 1);
  const options = values.map((value) => option(name, value, String(value)));
  const inputs = options.map((label) => label.firstChild);
  if (low) inputs[0].setAttribute("aria-label", `1, ${low}`);
  if (high) inputs.at(-1).setAttribute("aria-label", `${points}, ${high}`);
  const ends = el("div", { class: "ends", "aria-hidden": "true" }, el("span", {}, low), el("span", {}, high));
  const element = fieldset(question, "scale", el("div", { class: "options" }, options), ends);
  element.addEventListener("keydown", (event) => {
    const digit = digitPressed(event);
    if (digit === null || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const input = inputs[values.indexOf(digit || 10)];
    if (!input) return;
    event.preventDefault(); // or the digit would also be typed into a text box that comes next
    input.click();
    moveOn(element);
  });
  return radios(element, values);
}

/** Unless `values` are given, its value is the position of the choice. */
export function choice(question, choices, { values = [...choices.keys()] } = {}) {
  const name = groupName();
  const options = choices.map((text, at) => option(name, at, text));
  return radios(fieldset(question, "choice", el("div", { class: "options" }, options)), values);
}

function freeText(question) {
  const area = el("textarea", { rows: 3, maxlength: 5000, "aria-label": question, dir: "auto" });
  return {
    element: fieldset(question, "free", area),
    value: () => area.value.trim() || null,
    restore(text) {
      area.value = text;
    },
    focus: () => area.focus(),
  };
}

/** A text box, since a browser's own number box follows the browser's language, and drops what it cannot read. */
function number(question, { min, max }) {
  const language = say("language");
  const inputmode = min !== null && min >= 0 ? "decimal" : "text"; // a phone's keypad may have no minus
  const input = el("input", { type: "text", inputmode, dir: "ltr", autocomplete: "off", "aria-label": question });
  const value = () => parseNumber(input.value, language);

  function problem() {
    if (!input.value.trim()) return null;
    if (value() === null) return say("not_a_number");
    const least = min ?? -LARGEST_NUMBER;
    const most = max ?? LARGEST_NUMBER;
    const limits = { min: numberText(least, language), max: numberText(most, language) };
    if (value() < least) return say(max === null ? "number_too_small" : "number_wanted", limits);
    if (value() > most) return say(min === null ? "number_too_large" : "number_wanted", limits);
    return null;
  }

  return {
    element: fieldset(question, "number", input),
    value,
    problem,
    typed: () => input.value,
    restore(text) {
      input.value = text;
    },
    focus: () => input.focus(),
  };
}
