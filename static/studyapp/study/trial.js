// One trial: the item, its advice when that is due, the answer, and any feedback.

import { advicePanel } from "./advice.js";
import { preventCarryOver } from "./carryover.js";
import { Exposure } from "./exposure.js";
import { form, moveOn, rating } from "./fields.js";
import { arrange, endReached, reveal, shrinkToWindow } from "./layout.js";
import { button, card, el, labelText, painted, say, show } from "./page.js";
import { labelPicker } from "./picker.js";

const LOADING_NOTICE_MS = 400;
const LONGEST_MS = 2 ** 31 - 2;

export async function runTrial(trial, session) {
  const slow = setTimeout(() => show(card("", el("p", {}, say("image_failed")))), LOADING_NOTICE_MS);
  const [stimulus, examples] = await Promise.all([session.stimuli.take(trial), session.stimuli.examples]);
  clearTimeout(slow);
  await new Trial(trial, session, stimulus, examples).run();
}

/** Whether the page was reloaded between the trial's answer and its feedback. */
export function feedbackIsOwed(trial, notes) {
  return notes.about("awaiting_feedback", trial.number).read() !== null;
}

class Trial {
  constructor(trial, session, stimulus, examples) {
    this.trial = trial;
    this.session = session;
    this.protocol = session.protocol;
    this.examples = examples;
    this.repeated = trial.number <= session.lastSeen;
    this.first = session.first_answers[trial.number];
    this.exposure = new Exposure(session.notes.about("exposure", trial.number), this.repeated);
    this.adviceOnItsWay = false;

    this.frame = el("div", { class: "stimulus" }, stimulus);
    this.advice = el("div", { class: "advice", "aria-live": "polite" });
    this.response = el("div", { class: "response" });
    this.columns = el("div", { class: "columns" }, this.frame, this.advice, this.response);
    this.more = el("div", { class: "more", "aria-hidden": "true" });
  }

  async run() {
    const { trial, session } = this;
    const listening = new AbortController();
    const { signal } = listening;
    window.addEventListener("scroll", () => this.#pointToMore(), { signal });
    window.addEventListener("resize", () => this.#pointToMore(), { signal });
    window.addEventListener("keydown", (event) => this.#typeIntoPicker(event), { signal });
    show(el("section", { class: "card trial" }, progress(trial, session.trials), this.columns, this.more));
    painted().then(() => session.bookmark.reach(trial.number));
    this.#drawAdvice();
    this.#expose();

    const awaitingFeedback = session.notes.about("awaiting_feedback", trial.number);
    const answer = awaitingFeedback.read() ?? (await this.#finalAnswer());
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

  #expose() {
    const { seconds } = this.protocol;
    if (!seconds) return this.exposure.start();
    shrinkToWindow(this.frame);
    reveal(this.frame);
    this.#pointToMore();
    const hide = () => {
      this.frame.style.height = `${this.frame.offsetHeight}px`; // so that nothing moves under the pointer
      this.frame.replaceChildren(el("p", { class: "quiet" }, say("stimulus_hidden")));
    };
    if (this.exposure.timeIsUp) hide();
    else this.exposure.start({ ms: seconds * 1000, isWhole: () => endReached(this.frame), hide });
  }

  async #finalAnswer() {
    const { trial, protocol, session } = this;
    if (protocol.timing === "after-answer" && !trial.advised) {
      if (!session.answered_first.includes(trial.number)) {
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
    Object.assign(this.trial, await this.session.send("advice", { number: this.trial.number }), { advised: true });
    this.adviceOnItsWay = false;
    this.#drawAdvice();
    reveal(this.advice);
    this.#pointToMore();
    preventCarryOver();
  }

  #drawAdvice() {
    const { trial, protocol } = this;
    const onRequest = protocol.timing === "on-request" && !trial.advised;
    const content = onRequest
      ? button(say("request_advice"), () => this.#request(), "secondary")
      : advicePanel(trial, (label) => this.#follow(label));
    this.advice.replaceChildren(content ?? "");
    arrange(this.columns, this.frame, this.advice);
    this.#pointToMore();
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
    if (this.utility) this.utility.element.hidden = this.trial.advice.length === 0;
    this.#focusPicker();
  }

  /** While there is more to see, the keys are left to scroll the page. */
  #focusPicker() {
    if (usesKeyboard() && endReached(this.advice)) this.picker.focus({ preventScroll: true });
  }

  #typeIntoPicker(event) {
    const meantForOther = event.target.closest?.("form, dialog");
    if (!meantForOther && this.#isAsking() && endReached(this.advice)) this.picker.type(event);
  }

  async #ask(stage) {
    const { trial, protocol, session } = this;
    const rated = protocol.trial_ratings && !trial.check;
    const offered = protocol.answer_from === "set" && trial.advice.length ? trial.advice : session.labels;
    const onchoose = (label) => {
      for (const chip of this.advice.querySelectorAll("[aria-pressed]"))
        chip.setAttribute("aria-pressed", chip.value === label);
    };
    this.picker = labelPicker(offered, { examples: this.examples, onchoose });
    const confidence = rated && rating("confidence");
    this.utility = rated && stage === "final" && rating("utility");
    if (this.utility) this.utility.element.hidden = trial.advice.length === 0;

    const fields = [this.picker, confidence, this.utility].filter(Boolean);
    const draft = session.notes.about("draft", `${trial.number} ${stage}`);
    const { element, submitted } = form(fields, say("next"), { draft, ready: () => !this.adviceOnItsWay });
    const reminder =
      this.first && el("p", { class: "reminder" }, say("first_answer", { label: labelText(this.first) }));
    this.response.replaceChildren(...[reminder, element].filter(Boolean));
    this.#focusPicker();

    const watch = watchAttention();
    const { at, byHand } = await submitted;
    session.automation ||= !byHand;
    this.advice.querySelector(".secondary")?.remove(); // it is too late to ask now
    const { shownMs } = this.exposure;
    return {
      number: trial.number,
      stage,
      label: this.picker.value(),
      confidence: confidence ? confidence.value() : null,
      utility: this.utility ? this.utility.value() : null,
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

function progress(trial, trials) {
  const alike = trials.filter((other) => other.practice === trial.practice);
  const place = { number: alike.indexOf(trial) + 1, count: alike.length };
  return el(
    "div",
    { class: "progress" },
    el("h2", {}, say(trial.practice ? "practice_progress" : "progress", place)),
    el("progress", { max: place.count, value: place.number - 1, "aria-hidden": "true" }),
  );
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
