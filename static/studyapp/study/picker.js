// Choosing one label, whether there are two or thousands.

import { fieldset, groupName, option } from "./fields.js";
import { isComposing, moveOn } from "./form.js";
import { withWesternDigits } from "./numbers.js";
import { el, labelText, say } from "./page.js";

const MOST_WITHOUT_SEARCH = 12;
const BATCH = 60;

const folded = new Map();

/** Without case, accents or underscores, so that "creme" finds "Crème_brûlée". */
function fold(text) {
  if (!folded.has(text)) {
    const unaccented = labelText(text).normalize("NFKD").replace(/\p{M}/gu, "");
    folded.set(text, withWesternDigits(unaccented).toLowerCase());
  }
  return folded.get(text);
}

/** The exact match first, then labels that start with the query, that have a word that does, and that hold it. */
export function matches(labels, typed) {
  const query = fold(typed).trim();
  if (!query) return labels;
  const tests = [
    (text) => text === query,
    (text) => text.startsWith(query),
    (text) => text.includes(` ${query}`),
    (text) => query.split(/\s+/).every((word) => text.includes(word)),
  ];
  const tiers = tests.map(() => []);
  for (const label of labels) tiers[tests.findIndex((test) => test(fold(label)))]?.push(label);
  return tiers.flat();
}

/** `examples` maps labels to their pictures. `onchoose` hears of every change, with null when a choice is undone. */
export function labelPicker(labels, { examples, onchoose }) {
  const name = groupName();
  const searchable = labels.length > MOST_WITHOUT_SEARCH;
  const list = el("div", { class: searchable ? "options long" : "options" });
  const status = el("p", { class: "chosen", "aria-live": "polite" });
  const prompt = say("search", { count: labels.length });
  const search = el("input", { type: "search", placeholder: prompt, "aria-label": prompt, autocomplete: "off" });
  const element = fieldset(say("question"), "picker", searchable && search, list, searchable && status);
  let chosen = null;
  let found = labels;
  const isSearching = () => search.value.trim() !== "";
  const currentInput = () => list.querySelector(":checked") ?? list.querySelector("input");

  // Only a batch is drawn at first, so that a trial with a thousand labels appears as fast as one with ten.
  function drawMore() {
    for (const label of found.slice(list.childElementCount, list.childElementCount + BATCH)) {
      const choice = option(name, label, examples.get(label), el("bdi", {}, labelText(label)));
      choice.firstChild.checked = label === chosen;
      list.append(choice);
    }
  }

  function filter() {
    found = matches(labels, search.value);
    list.replaceChildren();
    list.dataset.empty = say("no_match");
    list.scrollTop = 0;
    drawMore();
    // Someone who searches for another label no longer means the one that they chose.
    if (isSearching() && chosen !== null && chosen !== found[0]) choose(null);
    markBestMatch();
  }

  /** It is what Enter would choose. Only one label is ever marked, so that it is plain which will be sent. */
  function markBestMatch() {
    list.classList.toggle("searching", isSearching() && chosen === null);
  }

  function choose(label) {
    chosen = label;
    for (const input of list.querySelectorAll("input")) input.checked = input.value === label;
    status.textContent = label === null ? "" : say("chosen", { label: labelText(label) });
    markBestMatch();
    element.dispatchEvent(new Event("input", { bubbles: true }));
    onchoose(label);
  }

  function type(event) {
    if (event.key.length !== 1 || event.key === " " || event.ctrlKey || event.metaKey) return;
    if (searchable) return search.focus();
    // In a short list, a letter steps through the labels that start with it.
    const starting = labels.filter((label) => fold(label).startsWith(fold(event.key)));
    if (starting.length) choose(starting[(starting.indexOf(chosen) + 1) % starting.length]);
    list.querySelector(":checked")?.focus();
  }

  list.addEventListener("change", (event) => choose(event.target.value));
  list.addEventListener("scroll", () => list.scrollTop + 3 * list.clientHeight > list.scrollHeight && drawMore());
  list.addEventListener("keydown", type);
  search.addEventListener("input", filter);
  search.addEventListener("keydown", (event) => {
    if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    const wantsFirst = isSearching() || event.key === "ArrowDown";
    if (wantsFirst && chosen === null && found.length) choose(found[0]);
    if (event.key === "ArrowDown") currentInput()?.focus();
    else if (chosen !== null) moveOn(element);
  });

  filter();
  const focus = (options) => (searchable ? search : currentInput()).focus(options);
  // No question can have the empty name.
  return { name: "", element, choose, restore: choose, type, focus, value: () => chosen };
}
