// One trial: the item, its advice when that is due, the answer, and any feedback.

import { preventCarryOver } from "./carryover.js";
import { Exposure } from "./exposure.js";
import { questionField, ratingField } from "./fields.js";
import { form, moveOn, valuesByName } from "./form.js";
import { arrange, endReached, reveal, shrinkToWindow } from "./layout.js";
import { button, el, labelText, painted, say, show } from "./page.js";
import { drawParts, suggestedLabels } from "./parts.js";
import { labelPicker } from "./picker.js";

const LONGEST_MS = 2 ** 31 - 2;

/** The reply has the advice's parts, and what the trial asks now that they are shown. */
export async function fetchAdvice(trial, session) {
  const { advice_parts, asks } = await session.send("advice", { number: trial.number });
  Object.assign(trial, { advice_parts, asks, advised: true });
}

export class Trial {
  /** `parts` are the item's, and `examples` the labels' pictures. Both are loaded. */
  constructor(trial, step, session, { parts, examples, progress }) {
    this.trial = trial;
    this.step = step;
    this.session = session;
    this.examples = examples;
    this.repeated = session.wasProbablySeen(trial);
    this.first = session.state.first_answers[trial.number];
    this.exposure = new Exposure(session.notes.about("exposure", trial.number), this.repeated);
    this.adviceOnItsWay = false;
    this.partContext = { step, onpick: (label) => this.#follow(label) };

    this.frame = el("div", { class: "stimulus" }, drawParts(parts, this.partContext));
    this.advice = el("div", { class: "advice", "aria-live": "polite" });
    this.response = el("div", { class: "response" });
    this.columns = el("div", { class: "columns" }, this.frame, this.advice, this.response);
    this.more = el("div", { class: "more", "aria-hidden": "true", hidden: true });
    this.screen = el("section", { class: "card trial" }, progress, this.columns, this.more);
  }

  async run() {
    const { trial, session } = this;
    const awaitingFeedback = session.awaitingFeedback(trial);
    const listening = new AbortController();
    // The advice and the first form are drawn before anything is shown, so that the browser lays the trial out once.
    this.#drawAdvice();
    const answering = awaitingFeedback.read() ?? this.#finalAnswer();
    this.#show(listening.signal);

    const answer = await answering;
    const reply = this.#send(answer);
    if (trial.feedback) {
      awaitingFeedback.write(answer);
      const { feedback } = await reply;
      awaitingFeedback.write(null);
      await this.#feedback(answer.label, feedback[0].label);
    }
    this.exposure.stop();
    listening.abort();
  }

  #show(signal) {
    window.addEventListener("scroll", () => this.#pointToMore(), { signal });
    window.addEventListener("resize", () => this.#pointToMore(), { signal });
    window.addEventListener("keydown", (event) => this.#typeIntoPicker(event), { signal });
    show(this.screen);
    painted().then(() => this.session.bookmark.reach(this.trial.number));
    arrange(this.columns, this.frame, this.advice);
    this.#expose();
    this.#pointToMore();
    this.#focusPicker();
  }

  #expose() {
    const { seconds } = this.step;
    if (!seconds) return this.exposure.start();
    shrinkToWindow(this.frame);
    reveal(this.frame);
    const hide = () => {
      this.frame.style.height = `${this.frame.offsetHeight}px`; // so that nothing moves under the pointer
      this.frame.replaceChildren(el("p", { class: "quiet" }, say("stimulus_hidden")));
    };
    if (this.exposure.timeIsUp) hide();
    else this.exposure.start({ ms: seconds * 1000, isWhole: () => endReached(this.frame), hide });
  }

  async #finalAnswer() {
    const { trial, session } = this;
    if (trial.timing === "after-answer" && !trial.advised) {
      if (!session.state.answered_first.includes(trial.number)) {
        const first = await this.#ask("initial");
        this.first = first.label;
        this.#send(first);
      }
      await this.#fetchAdvice();
    }
    return this.#ask("final");
  }

  /** The trial does not wait for this, unless it has feedback. */
  #send(answer) {
    return this.session.send("answers", { answers: [answer] });
  }

  async #fetchAdvice() {
    this.adviceOnItsWay = true;
    this.advice.replaceChildren(el("div", { class: "spinner" }));
    await fetchAdvice(this.trial, this.session);
    this.adviceOnItsWay = false;
    this.#drawAdvice();
    arrange(this.columns, this.frame, this.advice);
    reveal(this.advice);
    this.#pointToMore();
    preventCarryOver();
  }

  #drawAdvice() {
    const { timing, advised, advice_parts } = this.trial;
    if (timing === "on-request" && !advised) {
      this.advice.replaceChildren(button(say("request_advice"), () => this.#request(), "secondary"));
    } else this.advice.replaceChildren(...drawParts(advice_parts, this.partContext));
  }

  #pointToMore() {
    this.more.hidden = endReached(this.advice);
  }

  #isAsking() {
    return this.response.querySelector("form:not([inert])") !== null;
  }

  #follow(label) {
    if (!this.#isAsking()) return;
    this.picker.choose(label);
    if (usesKeyboard()) moveOn(this.picker.element);
  }

  async #request() {
    if (!this.#isAsking()) return;
    await this.#fetchAdvice();
    for (const [at, name] of this.trial.asks.final.entries()) {
      const isNew = !this.fields.some((field) => field.name === name);
      if (isNew) this.form.insert(this.#field(name), at + 1); // the picker comes first
    }
    this.#focusPicker();
  }

  /** While there is more to see, the keys are left to scroll the page. */
  #focusPicker() {
    if (!this.screen.isConnected || !this.#isAsking()) return;
    if (usesKeyboard() && endReached(this.advice)) this.picker.focus({ preventScroll: true });
  }

  #typeIntoPicker(event) {
    const meantForOther = event.target.closest?.("form, dialog");
    if (!meantForOther && this.#isAsking() && endReached(this.advice)) this.picker.type(event);
  }

  /** The block's own question of this name. Any other name is that of a rating. */
  #question(name) {
    return this.step.questions.find((question) => question.name === name);
  }

  #field(name) {
    const question = this.#question(name);
    return question ? questionField(question) : ratingField(name);
  }

  #drawForm(stage) {
    const { trial, session } = this;
    const suggested = suggestedLabels(trial.advice_parts);
    const offered = trial.answer_from === "set" && suggested.length ? suggested : session.state.labels;
    const onchoose = (label) => {
      for (const chip of this.advice.querySelectorAll("[aria-pressed]"))
        chip.setAttribute("aria-pressed", chip.value === label);
    };
    this.picker = labelPicker(offered, { examples: this.examples, onchoose });
    this.fields = [this.picker, ...trial.asks[stage].map((name) => this.#field(name))];
    const draft = session.notes.about("draft", `${trial.number} ${stage}`);
    this.form = form(this.fields, say("next"), { draft, ready: () => !this.adviceOnItsWay });
    const reminder =
      this.first && el("p", { class: "reminder" }, say("first_answer", { label: labelText(this.first) }));
    this.response.replaceChildren(...[reminder, this.form.element].filter(Boolean));
    this.#focusPicker();
  }

  async #ask(stage) {
    this.#drawForm(stage);
    const watch = watchAttention();
    const { at, byHand } = await this.form.submitted;
    this.session.automation ||= !byHand;
    this.advice.querySelector(".secondary")?.remove(); // it is too late to ask now
    const asked = this.fields.slice(1);
    const { shownMs } = this.exposure;
    return {
      number: this.trial.number,
      stage,
      label: this.picker.value(),
      ...valuesByName(asked.filter((field) => !this.#question(field.name))),
      responses: valuesByName(asked.filter((field) => this.#question(field.name))),
      repeated: this.repeated,
      shown_ms: shownMs === null ? null : wholeMs(shownMs),
      ...watch.end(at),
    };
  }

  #feedback(answer, truth) {
    const right = answer === truth;
    const text = say(right ? "feedback_right" : "feedback_wrong", { label: labelText(truth) });
    return new Promise((resolve) => {
      const next = button(say("next"), resolve);
      this.response.replaceChildren(
        el("p", { class: `panel verdict ${right ? "right" : "wrong"}`, role: "alert" }, text),
        next,
      );
      next.focus({ preventScroll: true });
      reveal(this.response);
      preventCarryOver();
    });
  }
}

/** Time from the next paint, and how often the window loses focus meanwhile. */
function watchAttention() {
  let start = performance.now();
  let losses = 0;
  const count = () => losses++;
  painted().then((time) => {
    start = time;
  });
  window.addEventListener("blur", count);
  return {
    end(at) {
      window.removeEventListener("blur", count);
      return { ms: wholeMs(at - start), focus_losses: Math.min(losses, 1000) };
    },
  };
}

function wholeMs(ms) {
  return Math.min(Math.max(0, Math.round(ms)), LONGEST_MS);
}

/** On a phone, moving the focus would raise the keyboard over the image. */
function usesKeyboard() {
  return !matchMedia("(pointer: coarse)").matches;
}
