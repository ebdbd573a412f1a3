// Questions, and the form that holds them.
// A field has an `element`, a `value()` that starts as null, `restore(value)` and `focus()`.

import { digitPressed } from "./digits.js";
import { el, say } from "./page.js";

let groups = 0;

export function groupName() {
  return `group-${++groups}`;
}

export function option(name, value, ...content) {
  return el("label", { class: "option" }, el("input", { type: "radio", name, value }), el("span", {}, ...content));
}

export function fieldset(question, kind, ...children) {
  const problem = el("p", { class: "problem", role: "alert" });
  const onchange = () => problem.replaceChildren();
  return el("fieldset", { class: kind, onchange }, el("legend", {}, question), ...children, problem);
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
export function scale(question, { low = "", high = "", points = 10 }) {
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

/** One of Setwise's own ratings, such as confidence. */
export function rating(name, question = name) {
  return scale(say(question), { low: say(`${name}_low`), high: say(`${name}_high`) });
}

/** Unless `values` are given, its value is the position of the choice. */
export function choice(question, choices, { values = [...choices.keys()] } = {}) {
  const name = groupName();
  const options = choices.map((text, at) => option(name, at, text));
  return radios(fieldset(question, "choice", el("div", { class: "options" }, options)), values);
}

export function freeText(question) {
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

/** Ask the enclosing form to put the focus on whatever is needed next. */
export function moveOn(element) {
  element.dispatchEvent(new Event("moveon", { bubbles: true }));
}

export function complain(field, text) {
  field.element.querySelector(".problem").textContent = text;
}

/** Fill the fields in from the note, and keep it up to date, so that a reload loses nothing. */
function keepDraft(element, fields, draft) {
  for (const [at, value] of (draft.read() ?? []).entries()) {
    if (value !== null) fields[at].restore(value);
  }
  const save = () => draft.write(fields.map((field) => field.value()));
  element.addEventListener("input", save);
  element.addEventListener("change", save, { capture: true });
}

/** `submitted` resolves once the form is sent with every field filled in, other than the optional and hidden. */
export function form(fields, action, { draft, ready = () => true }) {
  const submit = el("button", { class: "primary" }, action);
  const element = el("form", { novalidate: true }, ...fields.map((field) => field.element), submit);
  const unanswered = () => fields.filter((field) => !field.element.hidden && field.value() === null);
  const missing = () => unanswered().filter((field) => !field.optional);
  keepDraft(element, fields, draft);

  // The keyboard goes back for a required question, and stops at each optional one on its way.
  function nextAfter(target) {
    const here = fields.findIndex((field) => field.element.contains(target));
    return unanswered().find((field) => !field.optional || fields.indexOf(field) > here);
  }

  element.addEventListener("moveon", (event) => (nextAfter(event.target) ?? submit).focus());
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (event.repeat)
      event.preventDefault(); // a held key must not run through the questions
    else if (event.target.type === "radio" && nextAfter(event.target)) {
      event.preventDefault();
      moveOn(event.target);
    }
  });
  const submitted = new Promise((resolve) => {
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      for (const field of missing()) complain(field, say("unanswered"));
      if (missing().length) missing()[0].focus();
      else if (ready()) {
        element.inert = true;
        resolve({ at: performance.now(), byHand: event.isTrusted });
      }
    });
  });
  return { element, submitted };
}
